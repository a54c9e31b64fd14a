import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import sshpk from "sshpk";
import { Lab } from "../lab/lab";
import { LAB_NEEDS, whyNoLab } from "../lab/machine/requirements";
import { eventually } from "../lab/run";

const STUCK_MILLISECONDS = 600_000;

/** Jest says only that a test has timed out. This adds what Pulumi was waiting for, and the Cloud servers' last errors. */
async function explainStuckPulumi(lab) {
  const stuck = [...lab.running].find(
    ({ command, began }) => command[0] === "pulumi" && Date.now() - began > STUCK_MILLISECONDS,
  );
  if (!stuck) return;
  lab.running.delete(stuck);
  const lines = stuck.output.split("\n").filter((line) => !line.startsWith("@ "));
  const errors =
    "journalctl --quiet --unit 'k3s*' --unit 'hetzner-k3s-*' | grep -iE 'fatal|fail|gave up' | tail -n 6";
  const journals = await Promise.allSettled(
    (await lab.servers()).map(({ name }) => lab.onServer(name, errors)),
  );
  const report = [...lines.slice(-8), ...journals.map(({ value, reason }) => value ?? reason.message)];
  throw new Error(`${stuck.command.join(" ")} is still running:\n${report.join("\n")}`);
}

/** Declares tests that share one lab and run in order. `context.lab` is set once they run. */
export function describeInLab(title, declare) {
  const context = { lab: undefined };
  const reason = whyNoLab();
  if (reason !== undefined) {
    process.stderr.write(`Skipping "${title}": ${reason}. ${LAB_NEEDS}\n`);
    describe.skip(`${title} (skipped: ${reason})`, () => declare(context));
    return;
  }
  describe(title, () => {
    beforeAll(async () => {
      context.lab = await Lab.start((message) => process.stderr.write(`${message}\n`));
      const parts = context.lab.parts.map(([part, kind]) => `  ${part}: ${kind}\n`);
      process.stderr.write(`The lab for "${title}":\n${parts.join("")}`);
    });
    afterEach(() => context.lab && explainStuckPulumi(context.lab));
    afterAll(async () => {
      // To look around after a failure.
      if (process.env.LAB_HOLD_SECONDS) await sleep(Number(process.env.LAB_HOLD_SECONDS) * 1000);
      await context.lab?.stop();
    });
    declare(context);
  });
}

export async function getJson(stack, ...args) {
  return JSON.parse(await stack.kubectl(["get", ...args, "--output", "json"]));
}

export async function nodeNames(stack) {
  return (await getJson(stack, "nodes")).items.map((node) => node.metadata.name);
}

export function addressesOf(node, type) {
  return node.status.addresses.filter((address) => address.type === type).map(({ address }) => address);
}

export function isReady(object) {
  return object.status.conditions?.some(({ type, status }) => type === "Ready" && status === "True");
}

export function taintsOf(node) {
  return (node.spec.taints ?? []).map(({ key }) => key);
}

export function apply(stack, ...items) {
  return stack.kubectl(
    ["apply", "--filename", "-"],
    JSON.stringify({ apiVersion: "v1", kind: "List", items }),
  );
}

/** Serves its own name over HTTP, and greets in its log. */
export function podSpec(name, settings) {
  // As a container's first process httpd would ignore SIGTERM, and a host that shuts down would wait 90 s for it.
  const script = `trap exit TERM; echo hello from ${name}; mkdir /www; hostname >/www/name; head -c 2000000 /dev/urandom >/www/large; httpd -f -h /www & wait`;
  const container = {
    name: "main",
    image: "busybox:lab",
    command: ["sh", "-c", script],
    readinessProbe: { tcpSocket: { port: 80 }, periodSeconds: 1 },
  };
  // The lab has no cluster DNS, so pods get the kubelet's resolvers, as CoreDNS itself does.
  return { dnsPolicy: "Default", terminationGracePeriodSeconds: 0, containers: [container], ...settings };
}

export function readyPod(stack, name) {
  return eventually(`the pod ${name}`, async () => {
    const pod = await getJson(stack, "pod", name);
    return isReady(pod) && pod;
  });
}

export async function startPod(stack, name, nodeSelector, labels = {}) {
  await apply(stack, {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name, labels },
    spec: podSpec(name, { nodeSelector }),
  });
  return readyPod(stack, name);
}

/** Runs `pulumi up`, and returns the names of the resources by what was done to them. */
export async function up(stack, ...flags) {
  const output = await stack.run(["up", "--yes", "--skip-preview", ...flags]);
  const named = (verb) =>
    [...output.matchAll(new RegExp(`^ *[-+~]+ +\\S+ (\\S+) ${verb}`, "gm"))].map((match) => match[1]);
  return {
    created: named("created \\("),
    updated: named("updated"),
    deleted: named("deleted"),
    replaced: named("replaced"),
    output,
  };
}

/** Runs a Pulumi command that must fail, and returns what it printed. */
export async function failing(stack, ...args) {
  const { status, output } = await stack.attempt(args);
  if (status === 0) throw new Error(`pulumi ${args.join(" ")} succeeded:\n${output}`);
  return output;
}

export function failingUp(stack, ...flags) {
  return failing(stack, "up", "--yes", "--skip-preview", ...flags);
}

/** Kills a running Pulumi and its plugins, which are all that runs on the deployer, and recovers as the manual says. */
export async function kill(lab, stack, running) {
  const script = `for id in $(pgrep --ns $$ --nslist net); do [ $id = $$ ] || kill -KILL $id; done`;
  await lab.attempt("deployer", ["sh", "-c", script]);
  expect((await running).status).not.toBe(0);
  await lab.attempt("deployer", ["find", ".pulumi", "-name", "*.attrs", "-empty", "-delete"]);
  await stack.run(["cancel", "--yes"]);
}

export async function clusterUid(stack) {
  return (await getJson(stack, "namespace", "kube-system")).metadata.uid;
}

/** The nodes that are members of etcd, as the control plane `on` sees them. */
export async function etcdMembers(lab, on) {
  const { members } = JSON.parse(await lab.onServer(on, "/opt/lab/tools/bin/etcdctl member list -w json"));
  return members.map(({ name }) => name.replace(/-[^-]*$/, "")).sort();
}

/** Of the lab's stand-in, which ends in it. */
export async function k3sVersion(lab, on) {
  return (await lab.onServer(on, "tail -n 1 /usr/local/bin/k3s")).slice("# ".length);
}

/** Another one after each start of k3s there. */
export async function k3sStart(lab, on) {
  const id = (await lab.onServer(on, "systemctl show k3s k3s-agent --property InvocationID --value")).trim();
  expect(id).toMatch(/^\w{32}$/);
  return id;
}

/** Runs the package's own command on the deployer, in the stack's project. */
export function cli(lab, stack, args) {
  return lab.attempt(
    "deployer",
    [process.execPath, path.join(__dirname, "../../dist/cli/main.js"), ...args],
    { cwd: stack.folder },
  );
}

export async function serverUrn(stack, name) {
  return (await stack.state()).find(
    ({ type, inputs }) => type === "hcloud:index/server:Server" && inputs.name === name,
  ).urn;
}

/** The names of all that the project holds at Hetzner. */
export async function inventory(lab) {
  const lists = await Promise.all(
    [
      "servers",
      "firewalls",
      "ssh_keys",
      "placement_groups",
      "networks",
      "load_balancers",
      "primary_ips",
      "floating_ips",
    ].map((kind) => lab.cloud.list(kind)),
  );
  return lists.flat().map(({ name }) => name);
}

export async function canConnect(lab, client, address, port) {
  return (
    (await lab.attempt(client, ["timeout", "1", "bash", "-c", `: </dev/tcp/${address}/${port}`])).status === 0
  );
}

export function newSshKey() {
  const key = sshpk.generatePrivateKey("ed25519");
  return { privateKey: key.toString("openssh"), publicKey: key.toPublic().toString("ssh") };
}

/** Logs in from the deployer with OpenSSH, checking the host key. */
export function ssh(lab, { privateKey, knownHosts }, address, command) {
  const script = `cd "$(mktemp -dp .)"; umask 077; printf %s "$KEY" >key; printf %s "$HOSTS" >known_hosts
    ssh -F none -i key -o BatchMode=yes -o IdentitiesOnly=yes -o StrictHostKeyChecking=yes -o UserKnownHostsFile=known_hosts "root@$0" "$1"`;
  return lab.attempt("deployer", ["sh", "-c", script, address, command], {
    env: { KEY: privateKey, HOSTS: knownHosts },
  });
}

/** What a pod of `podSpec` answers a stranger with, once it does. */
export function answerAt(lab, address) {
  return eventually(`an answer at ${address}`, async () =>
    (await lab.attempt("stranger", ["curl", "-sf", "-m", "3", `http://${address}/name`])).stdout.trim(),
  );
}

export function balancerHealth(lab, name, count) {
  return eventually(`${count} healthy targets`, async () => {
    const health = await lab.control("targetHealth", name);
    if (Object.values(health).filter(Boolean).length < count) throw new Error(JSON.stringify(health));
    return health;
  });
}

/** Makes the volume `disk` on a node's own disk, and binds the claim `data` to it. */
export async function claimLocalVolume(stack, node) {
  const term = { matchExpressions: [{ key: "kubernetes.io/hostname", operator: "In", values: [node] }] };
  const size = { storage: "1Gi" };
  const common = { accessModes: ["ReadWriteOnce"], storageClassName: "" };
  const volume = {
    ...common,
    capacity: size,
    local: { path: "/srv" },
    nodeAffinity: { required: { nodeSelectorTerms: [term] } },
    claimRef: { namespace: "default", name: "data" },
  };
  await apply(
    stack,
    { apiVersion: "v1", kind: "PersistentVolume", metadata: { name: "disk" }, spec: volume },
    {
      apiVersion: "v1",
      kind: "PersistentVolumeClaim",
      metadata: { name: "data" },
      spec: { ...common, resources: { requests: size } },
    },
  );
}
