/** A fake cluster, as `k3s` and `curl` on one of its hosts show it. */
import { createHash } from "node:crypto";
import { failure, Host, STATE } from "./host";
import { FAKE_TEXT } from "./programs";

export const DATA = "/var/lib/rancher/k3s";
export const WAL = `${DATA}/server/db/etcd/member/wal`;
export const CONFIG = "/etc/rancher/k3s/config.yaml";
export const ENTRY = `${CONFIG}.d/10-entry.yaml`;
export const VERSION = "v1.34.3+k3s1";
export const CLUSTER = { cluster: "shop", timeout: 400, discardLocalVolumes: [] };

export const urlOf = (name) => `https://${name}.test:6443`;
export const ca = (name) => `-----BEGIN CERTIFICATE-----\n${name}\n-----END CERTIFICATE-----\n`;
export const sha256 = (text) => createHash("sha256").update(text).digest("hex");

const prefixed = (values) =>
  Object.fromEntries(Object.entries(values).map(([key, value]) => [`hetzner-k3s/${key}`, value]));

/** A Node. Those whose name is one letter are control planes. */
export function node(name, { ready = "True", labels = {}, notes = {}, spec = {} } = {}) {
  const role = name.length === 1 && { "node-role.kubernetes.io/control-plane": "true" };
  return {
    metadata: {
      name,
      labels: { ...prefixed({ cluster: "shop", host: `host of ${name}`, pool: "main", ...labels }), ...role },
      annotations: prefixed({ version: VERSION, ...notes }),
    },
    spec: { ...spec },
    status: {
      conditions: [
        {
          type: "Ready",
          status: ready,
          message: "as the test says",
          lastHeartbeatTime: "2026-01-01T10:00:05Z",
        },
        ...(role ? [{ type: "EtcdIsVoter", status: "True" }] : []),
      ],
      addresses: [{ type: "InternalIP", address: "10.0.0.1" }],
    },
  };
}

export const dead = (name, more) => node(name, { ...more, ready: "Unknown" });

export function localVolume(on) {
  const term = { matchExpressions: [{ key: "kubernetes.io/hostname", operator: "In", values: [on] }] };
  return {
    metadata: { name: "disk" },
    spec: {
      claimRef: { namespace: "shop", name: "data" },
      nodeAffinity: { required: { nodeSelectorTerms: [term] } },
    },
  };
}

function merge(target, patch) {
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) Reflect.deleteProperty(target, key);
    else if (typeof value === "object" && !Array.isArray(value)) merge((target[key] ??= {}), value);
    else target[key] = value;
  }
}

const after = (args, flag) => args[args.indexOf(flag) + 1];
const list = (items) => JSON.stringify({ kind: "List", items });
export const REFUSED = failure(
  "* connect to 10.0.0.2 port 6443 failed: Connection refused\ncurl: (7) Failed to connect",
  7,
);
export const SILENT = failure("curl: (28) Connection timed out after 4001 milliseconds", 28);

export class Cluster {
  persistentvolumes = [];
  poddisruptionbudgets = [];
  pods = [];
  etcdsnapshotfiles = [];
  endpointslices = [];
  /** Secrets, Leases, Jobs, Events, and the ConfigMaps that are asked for as a list. */
  objects = [];
  validatingadmissionpolicies = [];
  configMaps = {};
  /** What a control plane answers when asked for its CA, by URL. */
  servers = { "https://127.0.0.1:6443": ca("shop") };

  /** `nodes` are Nodes, or names of healthy ones. */
  constructor(host, nodes) {
    this.host = host;
    this.nodes = nodes.map((one) => (typeof one === "string" ? node(one) : one));
    this.members = this.nodes.map(({ metadata }) => metadata.name).filter((name) => name.length === 1);
    for (const name of this.members)
      this.servers[urlOf(name)] =
        this.node(name).status.conditions[0].status === "Unknown" ? SILENT : ca("shop");
    host.fake({
      k3s: (args) => this.#k3s(args),
      curl: (args) => this.#curl(args),
      apparmor_parser: () => undefined,
    });
  }

  node(name) {
    return this.nodes.find(({ metadata }) => metadata.name === name);
  }

  /** As etcd has it. */
  hostOf(name) {
    return `${name}.test`;
  }

  note(name, key) {
    return this.node(name).metadata.annotations[`hetzner-k3s/${key}`];
  }

  /** `kinds` is as kubectl takes it, such as `secrets,leases`. */
  find(kinds, name) {
    return this.objects.filter(
      ({ kind, metadata }) =>
        kinds.split(",").some((one) => one.replace(/s$/, "") === kind.toLowerCase()) &&
        (name === undefined || metadata.name === name),
    );
  }

  /** In the place of its namesake. */
  put(object) {
    this.#drop(object.kind.toLowerCase(), object.metadata.name);
    this.objects.push(object);
  }

  #drop(kind, name) {
    const found = this.find(kind, name);
    this.objects = this.objects.filter((object) => !found.includes(object));
  }

  /** The hosts that may not register, each as NAME/HOST. */
  get retired() {
    return this.validatingadmissionpolicies.flatMap(({ spec }) => JSON.parse(spec.variables[0].expression));
  }

  set retired(hosts) {
    const variables = [{ expression: JSON.stringify(hosts) }];
    this.validatingadmissionpolicies = [{ metadata: { name: "hetzner-k3s-retired" }, spec: { variables } }];
  }

  /** What has been done to Nodes, in order. */
  changes() {
    return this.host.calls.flatMap((call) => {
      const [, cordoned, on] = /patch node (\S+) .*"unschedulable": (\w+)/.exec(call) ?? [];
      const [, asked, action] = /annotate node (\S+) .*request=(\w+)/.exec(call) ?? [];
      if (cordoned) return `${on === "true" ? "cordon" : "uncordon"} ${cordoned}`;
      return asked
        ? `${action} ${asked}`
        : (/(drain|delete node|delete secret|delete pod|etcd-snapshot) \S+/.exec(call)?.[0] ?? []);
    });
  }

  #k3s([command, ...args]) {
    if (command === "certificate") return "";
    if (command === "etcd-snapshot")
      return { stderr: `level=info msg="Snapshot ${args.at(-1)}-1 saved."\n`.repeat(this.copies ?? 1) };
    if (command === "secrets-encrypt") return this.onEncrypt?.(args[0]);
    if (command === "server") return this.onReset?.(args);
    if (command !== "kubectl") return undefined;
    while (args[0].startsWith("--")) args.splice(0, 2);
    return this.#kubectl(args);
  }

  #kubectl([verb, kind, name, ...rest]) {
    if (verb === "drain") return this.onDrain?.(kind) ?? "";
    if (verb === "apply") {
      for (const item of this.#objectsIn(rest.at(-1))) {
        if (item.kind === "Lease" || item.kind === "Secret") this.put(item);
        if (item.kind === "ConfigMap") this.configMaps[item.metadata.name] = item.data;
        if (item.kind === "ValidatingAdmissionPolicy") this.validatingadmissionpolicies = [item];
      }
      return "";
    }
    if (verb === "create") {
      this.objects.push(...this.#objectsIn(name));
      return "";
    }
    if (verb === "get" && /^(secrets|leases|configmaps)\b/.test(kind))
      return list(this.find(kind, rest[0].split("=")[1]));
    if (verb === "get" && kind === "configmap")
      return rest
        .at(-1)
        .slice("jsonpath=".length)
        .replace(/\{\.data\.(\w+)\}/g, (_, key) => this.configMaps[name]?.[key] ?? "");
    if (verb === "get" && kind === "nodes" && name === "--field-selector")
      return list(this.nodes.filter(({ metadata }) => `metadata.name=${metadata.name}` === rest[0]));
    if (verb === "get" && kind !== "node") return this[kind] && list(this[kind]);
    if (verb === "delete") {
      if (kind !== "node") {
        this.#drop(kind, name === "--selector" ? undefined : name);
        return "";
      }
      const { metadata } = this.node(name) ?? {};
      if (metadata?.finalizers === undefined) this.#delete(name);
      else if (!rest.includes("--wait=false")) return failure("error: timed out waiting for the condition");
      return "";
    }
    const found = this.node(name);
    if (found === undefined) return failure(`Error from server (NotFound): nodes "${name}" not found`);
    if (verb === "get") {
      const [, asked] = /annotations\.hetzner-k3s\/([\w-]+)\}/.exec(rest.at(-1)) ?? [];
      if (asked === undefined) return JSON.stringify(found);
      return `${this.note(name, asked) ?? ""}${rest.includes("--watch") ? "\n" : ""}`;
    }
    if (verb === "patch") return this.#patch(found, JSON.parse(after(rest, "--patch")));
    if (verb !== "annotate") return undefined;
    this.#annotate(
      found,
      rest.filter((word) => !word.startsWith("--")),
    );
    return "";
  }

  #objectsIn(file) {
    const object = JSON.parse(this.host.read(file));
    return object.items ?? [object];
  }

  #patch(found, patch) {
    const version = patch.metadata?.resourceVersion;
    if (version && version !== found.metadata.resourceVersion)
      return failure("Error from server (Conflict): the object has been modified");
    merge(found, patch);
    return "";
  }

  #delete(name) {
    this.nodes = this.nodes.filter(({ metadata }) => metadata.name !== name);
    if (!this.keepsMembers) this.members = this.members.filter((member) => member !== name);
    this.onDelete?.(name);
  }

  #annotate(found, pairs) {
    for (const pair of pairs) {
      const [, key, value = null] = /^([^=]*?)-?(?:=(.*))?$/s.exec(pair);
      merge(found.metadata.annotations, { [key]: value });
      if (key.endsWith("/request")) this.onRequest(found, ...value.split(" "));
    }
  }

  /** As activate.sh does when all goes well. */
  onRequest({ metadata }, action, target) {
    metadata.annotations[
      action === "start" ? "hetzner-k3s/active-revision" : "hetzner-k3s/reboot-generation"
    ] = target;
  }

  #curl(args) {
    const url = args.at(-1);
    if (url.includes("/v1-k3s/")) {
      const read = (flag) => args.includes(flag) && this.host.read(after(args, flag).slice("@".length));
      return this.onSupervisor?.(
        atob(read("--header").split(" ").at(-1)).slice("server:".length),
        JSON.parse(read("--data") || "{}").newToken,
      );
    }
    if (url.endsWith("/healthz")) return "";
    if (url.endsWith("/cacerts")) {
      const answer = this.servers[url.slice(0, -"/cacerts".length)] ?? REFUSED;
      const verifies = args.includes("--no-insecure") && typeof answer === "string";
      return verifies && answer.trimEnd() !== this.host.read(after(args, "--cacert"))
        ? failure("curl: (60) SSL certificate problem: unable to get local issuer certificate", 60)
        : answer;
    }
    if (url.endsWith("/db/info")) {
      const member = (name, at) => ({
        ID: at + 1,
        name: `${name}-0a1b2c3d`,
        peerURLs: [`https://${this.hostOf(name)}:2380`],
      });
      return JSON.stringify({ members: this.members.map(member) });
    }
    if (url.startsWith("https://cloud.test/"))
      return this.onCloud?.(after(args, "--request"), url, after(args, "--output"));
    if (!url.startsWith("https://mirror.test/")) return undefined;
    this.host.write(
      after(args, "--output"),
      url.endsWith(".txt") ? `${sha256(FAKE_TEXT)}  k3s\n` : (this.binary ?? FAKE_TEXT),
    );
    return "";
  }
}

/** Writes the small files that the scripts keep. */
export function remember(host, values) {
  for (const [name, value] of Object.entries(values)) host.write(`${STATE}/k3s/${name}`, `${value}\n`);
  return host;
}

/** The control plane `a`, running, in a cluster of `nodes`. */
export function coordinator(nodes) {
  const host = remember(new Host("a"), {
    role: "server",
    "ran-version": VERSION,
    "reboot-wanted": 0,
    rebooted: 0,
  });
  host.mkdir(WAL).write(CONFIG, "{}").units.k3s = "active";
  return { host, cluster: new Cluster(host, nodes) };
}
