/** A control plane that runs the join loop: Hetzner's Cloud API, the servers' sshd, and the objects that the loop keeps. */
import { execFileSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import path from "node:path";
import { Cluster, node } from "./cluster";
import { failure, Host, STATE } from "./host";
import { keyOf, MEMBER, peer } from "./mesh";
import { RUNTIME } from "./programs";

export const SELF = "shop-main-1";
export const GROUP = "shop-burst";
export const WORK = "/run/hetzner-k3s-join-loop";
export const TOKEN = "the-cloud-token";
export const THROWAWAY_KEY = "ecdsa-sha2-nistp256 AAAAthrowaway";
export const OWN_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI+kw38e/11wWXBxovvVBEEjZuti5fYY2tx72judf4Q5/";
export const ENV = { NODE_NAME: SELF, TIMEOUT: "400" };

const MESH = `${STATE}/mesh/wg0`;
const ENDPOINT = "https://cloud.test/v1";

export const SETTINGS = {
  cluster: "shop",
  controlPlanes: [SELF, "shop-main-2"],
  awaitReady: true,
  connectSeconds: 100,
  provisionSeconds: 900,
  headStart: {},
  cloud: { endpoint: ENDPOINT, tokenSecret: "hcloud" },
  mesh: { interface: "wg0", cidrs: ["10.0.0.0/10"], port: 51820 },
  privateKey: "the-private-key",
  servers: { [SELF]: "https://10.0.0.1:6443" },
  files: {},
  groups: {
    [GROUP]: {
      digest: "the-digest",
      hostKey: THROWAWAY_KEY,
      addresses: [["10.0.1.1"], ["10.0.1.2"], ["10.0.1.3"], ["10.0.1.4"]],
      join: { config: { "node-name": "<node-name>" } },
      secretConfig: { token: "the-join-token" },
      expectation: {
        ...{ reboot: 0, labels: [], taints: [], providerId: "hcloud://<server-id>" },
        ...{ internalIps: ["<node-ipv4>"], externalIps: [] },
      },
    },
  },
};

export const nameOf = (id) => `${GROUP}-${id}`;

/** As the Cloud API gives it. `age` is in seconds, and `marks` are the labels under hetzner-k3s/. */
export function server(id, { age = 10, group = GROUP, status = "running", ...marks } = {}) {
  const labels = Object.entries({ cluster: "shop", ...marks }).map(([key, value]) => [
    `hetzner-k3s/${key}`,
    `${value}`,
  ]);
  return {
    ...{ id, name: nameOf(id), status },
    created: `${new Date(Date.now() - age * 1000).toISOString().slice(0, 19)}+00:00`,
    labels: { "hcloud/node-group": group, ...Object.fromEntries(labels) },
    public_net: { ipv4: { ip: `203.0.113.${id}` }, ipv6: { ip: `2001:db8:${id}::/64` } },
    private_net: [],
  };
}

/** The Node of the server `id`, with the mesh address of `number`. */
export function nodeOf(id, { number = id, labels = {}, ...more } = {}) {
  const made = node(nameOf(id), {
    labels: { "node-group": GROUP, pool: "burst", ...labels },
    spec: { providerID: `hcloud://${id}` },
    ...more,
  });
  made.metadata.annotations["k3s.io/internal-ip"] = `10.0.1.${number}`;
  made.status.addresses[0].address = `10.0.1.${number}`;
  return made;
}

/** The lines that a query of the runtime prints for `inputs`. */
export function ask(query, values = {}, ...inputs) {
  const modules = ["cluster", "servers", "calls", "records", "volumes", "loop"];
  const program = modules
    .filter((name) => query.includes(`${name}::`))
    .map((name) => `import "${name}" as ${name};`);
  const given = Object.entries(values).flatMap(([key, value]) => ["--argjson", key, JSON.stringify(value)]);
  const folders = ["autoscale", "k3s"].flatMap((folder) => ["-L", path.join(RUNTIME, folder)]);
  const printed = execFileSync("jq", ["-nrc", ...folders, ...given, [...program, query].join(" ")], {
    input: inputs.map((input) => JSON.stringify(input)).join("\n"),
    env: { PATH: process.env.PATH, TZ: "UTC" },
    encoding: "utf8",
    stdio: "pipe",
  });
  return printed.split("\n").slice(0, -1);
}

const after = (args, flag) => args[args.indexOf(flag) + 1];
const list = (items) => JSON.stringify({ kind: "List", items });
const base64 = (text) => Buffer.from(text).toString("base64");

class LoopHost extends Host {
  /** Keeps each fake where a later one can fall back on it. */
  fake(programs) {
    this.fakes = { ...this.fakes, ...programs };
    return super.fake(programs);
  }
}

export class World {
  host = new LoopHost(SELF);
  token = TOKEN;
  /** Each request to Hetzner, and each step on a server. */
  log = [];
  /** Gets each request to Hetzner, and may return a status and a body in the place of its answer. */
  intercept = () => undefined;
  pageSize = 50;
  /** What a server's sshd can prove. */
  hostKeys = [THROWAWAY_KEY];
  /** What each step prints, by script, or how it fails. */
  steps = {
    "cloud/first-contact.sh": { hostKey: OWN_KEY },
    "mesh/up.sh": { publicKey: keyOf(9) },
    "k3s/join.sh": { revision: "new", nonce: "once", upgrade: false },
  };
  events = [];
  failures = {};
  /** The autoscaler's status. */
  status = "cloudProviderTarget: 0";
  /** By name. */
  leases = {};
  #version = 0;

  /** `peers` are the numbers that the loop has admitted. */
  constructor({ settings = SETTINGS, servers = [], nodes = [], peers = [] } = {}) {
    const { host } = this;
    this.servers = servers;
    this.cluster = new Cluster(host, nodes);
    this.publish(settings);
    const { k3s } = host.fakes;
    host.mkdir(WORK).fake({
      k3s: (args) => this.#kubectl(args) ?? k3s(args),
      curl: (args) => this.#curl(args),
      ssh: (args) => this.#ssh(args),
    });
    const own = peers.map((number) => [
      `${GROUP}-${number}`,
      peer(100 + number, { version: 1, owner: "autoscaler", addresses: [`10.0.1.${number}`] }),
    ]);
    const members = { [SELF]: peer(1, { version: 1, hub: true }), ...Object.fromEntries(own) };
    host
      .write(`${MESH}/public/roster.json`, JSON.stringify({ members }))
      .write(`${MESH}/hubs`, "\n")
      .write(`${MESH}/self.json`, JSON.stringify({ name: SELF, ...MEMBER }))
      .write("/etc/wireguard/wg0.key", "private\n");
  }

  publish(settings) {
    this.settings = settings;
    this.secret = {
      kind: "Secret",
      metadata: { name: "hetzner-k3s-join-loop", uid: "uid", resourceVersion: `${++this.#version}` },
      data: { settings: base64(JSON.stringify(settings)) },
    };
  }

  /** The loop's own. */
  get lease() {
    return this.leases["hetzner-k3s-join-loop"];
  }

  hold(holderIdentity, leaseDurationSeconds = 30, name = "hetzner-k3s-join-loop") {
    const renewTime = new Date().toISOString();
    this.#store({ metadata: { name }, spec: { holderIdentity, leaseDurationSeconds, renewTime } });
  }

  #store({ metadata, spec }) {
    const resourceVersion = `${++this.#version}`;
    this.leases[metadata.name] = { kind: "Lease", metadata: { ...metadata, resourceVersion }, spec };
  }

  /** The members of the mesh that are not revoked. */
  get peers() {
    const { members } = JSON.parse(this.host.read(`${MESH}/public/roster.json`));
    return Object.fromEntries(Object.entries(members).filter(([, { revoked }]) => !revoked));
  }

  /** Runs a script as loop.sh starts it. `current` is the version of the settings that the loop has by then. */
  task(script, { current = "settings-1", ...options } = {}) {
    const { host } = this;
    for (const name of ["settings-1", current]) host.write(`${WORK}/${name}`, JSON.stringify(this.settings));
    if (!host.has(`${WORK}/settings`)) symlinkSync(current, host.path(`${WORK}/settings`));
    return host.script(`autoscale/${script}`, [host.path(`${WORK}/settings-1`)], { env: ENV, ...options });
  }

  #kubectl([, ...args]) {
    while (args[0].startsWith("--")) args.splice(0, 2);
    const [verb, kind] = args;
    const named = after(args, "--field-selector").split("=")[1];
    const one = (data) => list([{ metadata: { name: named }, data }]);
    if (kind === "--filename") return this.#write(verb, JSON.parse(this.host.read(args[2])));
    switch (`${verb} ${kind}`) {
      case "get secrets,leases":
        return list([this.secret, this.lease].filter(Boolean));
      case "get secret/hetzner-k3s-join-loop": {
        const status = { kind: "ConfigMap", metadata: { name: "status" }, data: { status: this.status } };
        return list([this.secret, this.lease, status].filter(Boolean));
      }
      case "get leases":
        return list([this.leases[named]].filter(Boolean));
      case "delete lease":
        Reflect.deleteProperty(this.leases, args[2]);
        return "";
      case "get secrets":
        return this.token ? one({ token: base64(`${this.token}\n`) }) : list([]);
      case "get configmaps":
        return one(this.failures);
      case "create configmap":
        return "";
      case "patch configmap": {
        const all = Object.entries({ ...this.failures, ...JSON.parse(after(args, "--patch")).data });
        this.failures = Object.fromEntries(all.filter(([, value]) => value !== null));
        return "";
      }
      default:
        return undefined;
    }
  }

  /** As the API server: a replacement that names no version is taken whatever is there. */
  #write(verb, object) {
    if (object.kind === "Event") {
      this.events.push(`${object.reason}: ${object.message}`);
      return "";
    }
    this.beforeClaim?.();
    const [held, read] = [this.lease, object].map((lease) => lease?.metadata.resourceVersion);
    const refused = verb === "create" ? held : !held || (read && read !== held);
    if (refused) return failure("Error from server (Conflict)");
    this.#store(object);
    return "";
  }

  #curl(args) {
    const url = after(args, "--url");
    if (!url.startsWith(ENDPOINT)) return undefined;
    const { pathname, searchParams } = new URL(url);
    const [method, id] = [after(args, "--request"), pathname.split("/")[3]];
    const body = args.includes("--data") && JSON.parse(after(args, "--data"));
    const request = `${method} ${id ?? `page ${searchParams.get("page")}`}`;
    this.log.push(request);
    const known = this.host.read(after(args, "--header").slice(1)) === `Authorization: Bearer ${TOKEN}`;
    const [status, answer] = known
      ? (this.intercept(request) ?? (id ? this.#one(method, Number(id), body) : this.#page(searchParams)))
      : [401, { error: { code: "unauthorized" } }];
    this.host.write(after(args, "--output"), typeof answer === "string" ? answer : JSON.stringify(answer));
    return `${status}`;
  }

  #one(method, id, changes) {
    const found = this.servers.find((one) => one.id === id);
    if (!found) return [404, { error: { code: "not_found" } }];
    if (method === "DELETE") this.servers = this.servers.filter((one) => one !== found);
    return [200, { server: Object.assign(found, changes) }];
  }

  #page(query) {
    const terms = query
      .get("label_selector")
      .split(",")
      .map((term) => term.split("="));
    const all = this.servers.filter(({ labels }) =>
      terms.every(([key, value]) => key in labels && (value ?? labels[key]) === labels[key]),
    );
    const page = Number(query.get("page"));
    const end = page * this.pageSize;
    const pagination = { total_entries: all.length, next_page: end < all.length ? page + 1 : null };
    return [200, { servers: all.slice(end - this.pageSize, end), meta: { pagination } }];
  }

  #ssh(args) {
    const option = (name) => args.find((word) => word.startsWith(`${name}=`))?.split("=")[1];
    const pinned = this.host.read(option("UserKnownHostsFile")).slice("server ".length);
    if (option("StrictHostKeyChecking") === "yes" && !this.hostKeys.includes(pinned))
      return failure("Host key verification failed.", 255);
    if (this.host.read(after(args, "-i")) !== this.settings.privateKey)
      return failure("root@server: Permission denied (publickey).", 255);
    if (args.at(-1) === "true") return "";
    const [, script] = /'(?:run|install)' '(\S+)'/.exec(args.at(-1));
    this.log.push(script);
    // As first-contact.sh and step.sh do.
    this.hostKeys = script === "cloud/first-contact.sh" ? [THROWAWAY_KEY, OWN_KEY] : [OWN_KEY];
    this.onStep?.(script);
    const result = this.steps[script];
    return result.status ? result : JSON.stringify(result);
  }
}
