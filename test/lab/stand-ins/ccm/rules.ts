/** What Hetzner's CCM does, as facts/ccm-recordings.json shows it. No I/O. */
import type { ServerAnswer } from "../../cloud/client";
import {
  type Address,
  holds,
  type Initialization,
  isUninitialized,
  type KubeNode,
  PROVIDED_IP,
  selectAddresses,
} from "../kube";

export interface RobotServer {
  server_number: number;
  server_name: string;
  server_ip: string;
  server_ipv6_net: string;
  product: string;
  dc: string;
}

export interface Hetzner {
  cloud: readonly ServerAnswer[];
  robot: readonly RobotServer[];
}

export interface Settings {
  nodeController: boolean;
  robot: boolean;
  network?: number;
  ipv4: boolean;
  ipv6: boolean;
}

/** Throws what the program exits with. */
export function readSettings(args: readonly string[], env: Record<string, string | undefined>): Settings {
  const refuse = (reason: string): never => {
    throw new Error(`Cloud provider could not be initialized: ${reason}`);
  };
  const family = env.HCLOUD_INSTANCES_ADDRESS_FAMILY ?? "ipv4";
  const robot = env.ROBOT_ENABLED === "true";
  const network = env.HCLOUD_NETWORK ? Number(env.HCLOUD_NETWORK) : undefined;
  if (env.HCLOUD_TOKEN?.length !== 64)
    refuse("entered token is invalid (must be exactly 64 characters long)");
  if (!["ipv4", "ipv6", "dualstack"].includes(family))
    refuse("invalid value for HCLOUD_INSTANCES_ADDRESS_FAMILY");
  if (robot && network && env.HCLOUD_NETWORK_ROUTES_ENABLED !== "false")
    refuse("using Routes with Robot is not supported");
  // The real program would ask the metadata service, which the lab does not have.
  if (network && env.HCLOUD_NETWORK_DISABLE_ATTACHED_CHECK !== "true")
    refuse("checking if server is in Network not possible");
  const controllers = args.findLast((arg) => arg.startsWith("--controllers="))?.split(/[=,]/) ?? [];
  return {
    nodeController: !controllers.includes("-cloud-node"),
    robot,
    network,
    ipv4: family !== "ipv6",
    ipv6: family !== "ipv4",
  };
}

const ZONES: Record<string, string> = {
  fsn1: "fsn1-dc14",
  nbg1: "nbg1-dc3",
  hel1: "hel1-dc2",
  ash: "ash-dc1",
  hil: "hil-dc1",
  sin: "sin-dc1",
};

function labels(providedBy: string, type: string, region: string, zone: string): Record<string, string> {
  return {
    "beta.kubernetes.io/instance-type": type,
    "failure-domain.beta.kubernetes.io/region": region,
    "failure-domain.beta.kubernetes.io/zone": zone,
    "instance.hetzner.cloud/provided-by": providedBy,
    "node.kubernetes.io/instance-type": type,
    "topology.kubernetes.io/region": region,
    "topology.kubernetes.io/zone": zone,
  };
}

function external(enabled: boolean, address: string | undefined): Address[] {
  return enabled && address ? [{ type: "ExternalIP", address }] : [];
}

function cloudInstance(
  { id, public_net, private_net, location, server_type }: ServerAnswer,
  settings: Settings,
): Initialization {
  const addresses = [
    ...external(settings.ipv4, public_net.ipv4?.ip),
    ...external(settings.ipv6, public_net.ipv6?.ip.replace("::/64", "::1")),
    ...private_net
      .filter(({ network }) => network === settings.network)
      .map(({ ip }) => ({ type: "InternalIP", address: ip })),
  ];
  return {
    providerId: `hcloud://${id}`,
    addresses,
    labels: labels("cloud", server_type.name, location.name, ZONES[location.name] ?? location.name),
  };
}

/** A Robot node keeps any InternalIP that it reports. */
function robotInstance(server: RobotServer, node: KubeNode, settings: Settings): Initialization {
  const known = [
    ...external(settings.ipv6, `${server.server_ipv6_net}1`),
    ...external(settings.ipv4, server.server_ip),
  ];
  const own = node.status.addresses?.filter(
    ({ type, address }) => type === "InternalIP" && !known.some((other) => other.address === address),
  );
  const zone = server.dc.toLowerCase();
  return {
    providerId: `hrobot://${server.server_number}`,
    addresses: [...known, ...(own ?? [])],
    labels: labels("robot", server.product, zone.replace(/-.*/, ""), zone),
  };
}

/** `undefined` if Hetzner has no such server. Throws if the CCM cannot tell. */
function findInstance(node: KubeNode, hetzner: Hetzner, settings: Settings): Initialization | undefined {
  const { name } = node.metadata;
  const [scheme, id] = node.spec.providerID?.split("://") ?? [];
  if (scheme === "hrobot" && !settings.robot) throw new Error("no robot client configured");
  if (scheme !== undefined && scheme !== "hcloud" && scheme !== "hrobot")
    throw new Error(`provider ID ${node.spec.providerID} has no known prefix`);
  const cloud =
    scheme === "hrobot"
      ? undefined
      : hetzner.cloud.find((server) => (id ? `${server.id}` === id : server.name === name));
  if (cloud) return cloudInstance(cloud, settings);
  if (scheme === "hcloud" || !settings.robot) return undefined;
  const robot = hetzner.robot.find(
    (server) => server.server_name === name && (!id || `${server.server_number}` === id),
  );
  return robot && robotInstance(robot, node, settings);
}

/** Throws what the program logs when it leaves a Node as it is. */
export function decide(
  node: KubeNode,
  hetzner: Hetzner,
  settings: Settings,
): Initialization | "delete" | undefined {
  const down = node.status.conditions !== undefined && !holds(node, "Ready");
  if (!down && !settings.nodeController) return undefined;
  const instance = findInstance(node, hetzner, settings);
  if (instance === undefined && down) return "delete";
  if (!settings.nodeController) return undefined;
  if (instance === undefined) throw new Error(`no matching server found for node ${node.metadata.name}`);
  const addresses = selectAddresses(
    [{ type: "Hostname", address: node.metadata.name }, ...instance.addresses],
    node.metadata.annotations?.[PROVIDED_IP],
  );
  return { ...instance, addresses, labels: isUninitialized(node) ? instance.labels : {} };
}

/** The targets that a Service's load balancer ends up with, as `server=ID`, `server=ID private` or `ip=ADDRESS`. */
export function targets(
  nodes: readonly KubeNode[],
  balancer: { networkZone: string; privateIps: boolean },
  hetzner: Hetzner,
  settings: Settings,
): string[] {
  if (balancer.privateIps && !settings.network) return [];
  const eligible = nodes.filter(
    ({ metadata }) =>
      metadata.labels?.["node.kubernetes.io/exclude-from-external-load-balancers"] === undefined,
  );
  const added: string[] = [];
  for (const server of hetzner.cloud.filter(({ id }) =>
    eligible.some(({ spec }) => spec.providerID === `hcloud://${id}`),
  )) {
    // Hetzner refuses the target, and the CCM gives up on the rest.
    if (server.location.network_zone !== balancer.networkZone) return added;
    added.push(`server=${server.id}${balancer.privateIps ? " private" : ""}`);
  }
  for (const server of settings.robot ? hetzner.robot : []) {
    const node = eligible.find(({ spec }) => spec.providerID === `hrobot://${server.server_number}`);
    const internal = balancer.privateIps
      ? node?.status.addresses?.find(({ type }) => type === "InternalIP")?.address
      : undefined;
    if (node) added.push(`ip=${internal ?? server.server_ip}`);
  }
  return added;
}
