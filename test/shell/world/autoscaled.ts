/** A cluster with an autoscaled pool, as repair and the stack's steps see it. */
import { CLUSTER, coordinator, node } from "./cluster";
import { passes } from "./expect";
import { RUNTIME } from "./programs";

export const LOOP = "hetzner-k3s-join-loop";
export const UPDATE = "hetzner-k3s-update";
export const AUTOSCALER = "cluster-autoscaler";
export const GROUP = "shop-burst-1a2b";
export const [OLD, NEW] = ["0".repeat(16), "1".repeat(16)];

export const secondsAgo = (seconds) => Math.floor(Date.now() / 1000) - seconds;
export const timeAgo = (seconds) => new Date(secondsAgo(seconds) * 1000).toISOString().replace(".000", "");
const base64 = (text) => Buffer.from(text).toString("base64");

export function published(group = {}) {
  const config = {
    "node-name": "<node-name>",
    "node-ip": "<node-ipv4>",
    "node-external-ip": "<public-ipv4>",
  };
  const planned = { internalIps: ["<node-ipv4>"], externalIps: [], providerId: "hcloud://<server-id>" };
  return {
    ...CLUSTER,
    awaitReady: true,
    provisionSeconds: 400,
    cloud: { endpoint: "https://cloud.test/v1", tokenSecret: "hcloud" },
    link: { network: "7" },
    privateKey: "the key",
    servers: {},
    groups: {
      [GROUP]: {
        ...{ pool: "burst", min: 0, max: 5, digest: "new", hostKey: "ssh-ed25519 throwaway" },
        join: { config: { ...config, "node-label": [], "kubelet-arg": [] } },
        secretConfig: { token: "the-join-token" },
        expectation: { ...planned, reboot: 0, labels: [], taints: [] },
        ...group,
      },
    },
  };
}

export const loopSecret = (changes = {}) => ({
  kind: "Secret",
  metadata: { name: LOOP, uid: "secret", resourceVersion: "1" },
  data: { settings: base64(JSON.stringify({ ...published(), ...changes })) },
});

export const settingsOfLoop = (cluster) =>
  JSON.parse(Buffer.from(cluster.find("secrets", LOOP)[0].data.settings, "base64").toString());

/** It lasts ten minutes. */
export const lease = (name, { holder = "b", age = 0, settled = "secret-1" } = {}) => ({
  kind: "Lease",
  metadata: { name, annotations: { "hetzner-k3s/settled": settled } },
  spec: {
    holderIdentity: holder,
    leaseDurationSeconds: 600,
    renewTime: timeAgo(age).replace("Z", ".000000Z"),
  },
});

export const configMap = (name, data) => ({ kind: "ConfigMap", metadata: { name }, data });

/** A Node that has joined, on the Cloud server `id`. */
export function onCloud(name, id, { notes, spec, ...more } = {}) {
  const made = node(name, {
    ...more,
    notes: { "active-revision": OLD, ...notes },
    spec: { providerID: `hcloud://${id}`, ...spec },
  });
  made.metadata.resourceVersion = "1";
  return made;
}

/** The Node of an autoscaled server. */
export const bought = (id, { labels, notes, ...more } = {}) =>
  onCloud(`burst-${id}`, id, {
    ...more,
    labels: { "node-group": GROUP, pool: "burst", ...labels },
    notes: { owner: "autoscaler", settings: "new", ...notes },
  });

/** That Node's server. */
export const server = (id, { labels, ...more } = {}) => ({
  id,
  name: `burst-${id}`,
  status: "running",
  created: "2026-01-01T10:00:00+00:00",
  labels: {
    "hcloud/node-group": GROUP,
    "hetzner-k3s/cluster": "shop",
    "hetzner-k3s/role": "worker",
    "hetzner-k3s/joined": "true",
    ...labels,
  },
  public_net: { ipv4: { ip: `192.0.2.${id}` } },
  private_net: [{ network: 7, ip: "10.0.0.1", mac_address: "86:00:00:00:00:01" }],
  ...more,
});

/** A coordinator whose project has `servers`. `cloud.actions` has each request that would change one. */
export function inProject(nodes, servers) {
  const { host, cluster } = coordinator(nodes);
  const cloud = { servers, actions: [], locked: false };
  cluster.put({ kind: "Secret", metadata: { name: "hcloud" }, data: { token: base64("hush") } });
  const answer = (method, path) => {
    const pagination = { total_entries: cloud.servers.length, next_page: null };
    if (path === "/servers") return [200, { servers: cloud.servers, meta: { pagination } }];
    const found = cloud.servers.find(({ id }) => `${id}` === path.split("/")[2]);
    if (method !== "GET") cloud.actions.push(`${method} ${path}`);
    if (found === undefined) return [404, { error: { code: "not_found" } }];
    if (method === "GET") return [200, { server: found }];
    return cloud.locked ? [423, { error: { code: "locked" } }] : [201, { action: { status: "running" } }];
  };
  cluster.onCloud = (method, url, output) => {
    const [status, body] = answer(method, new URL(url).pathname.slice("/v1".length));
    host.write(output, JSON.stringify(body));
    cloud.afterRequest?.();
    return `${status}`;
  };
  return { host, cluster, cloud };
}

/** All that a query prints for a view of cluster.jq. It reads `inputs`, and has each of `variables`. */
export async function ask(host, query, { nodes, settings, wanted = {}, inputs = [], ...variables }) {
  const [module] = query.split("::");
  const args = Object.entries(variables).flatMap(([name, value]) => [
    "--argjson",
    name,
    JSON.stringify(value),
  ]);
  const running = host.run(
    [
      "jq",
      "-nc",
      "-L",
      `${RUNTIME}/k3s`,
      "-L",
      `${RUNTIME}/autoscale`,
      ...args,
      `import "${module}" as ${module}; input | [${query}]`,
    ],
    { input: [{ nodes, settings, wanted }, ...inputs].map((one) => JSON.stringify(one)).join("\n") },
  );
  return passes(running.then((run) => ({ ...run, result: run.stdout && JSON.parse(run.stdout) })));
}
