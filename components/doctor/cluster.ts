/** A snapshot as the checks want it: each Node beside its server at Hetzner, and the CCM's settings. */
import type { CloudNetwork, CloudServer } from "../cloud/api";
import { type Labels, REGION_LABEL } from "../plan/base/labels";
import { describeLocation, KNOWN_LOCATIONS, ROBOT_ZONE } from "../plan/base/locations";
import { FOREIGN_PREFIX } from "../plan/nodes/foreign";
import { type CcmSettings, readSettings } from "./ccm-settings";
import { canonical, familyOf, firstHost, fitsNetwork, isPublic } from "./ip";
import type { KubeNode } from "./kubernetes";
import type { Snapshot } from "./snapshot";

export type Kind = "cloud" | "robot";

export interface Server {
  kind: Kind;
  id: number;
  name: string;
  /** As the CCM takes them to be: IPv4, then `::1` of the /64. */
  publicIps: string[];
  /** In a form that the cluster's CCM understands. */
  providerId: string;
  cloud?: CloudServer;
}

export interface Node {
  name: string;
  labels: Labels;
  annotations: Labels;
  podCidrs: string[];
  uninitialized: boolean;
  down: boolean;
  /** Whether its kubelet has stopped reporting. */
  silent: boolean;
  /** Whether the CCM has seen its server off. */
  shutDown: boolean;
  providerId?: string;
  /** What the provider ID names, if it is one of Hetzner's. */
  claim?: { kind: Kind; id: number };
  /** The machine that it really is, which the CCM may fail to find. */
  server?: Server;
  kind?: Kind;
  /** Whether its provider ID says that it is not Hetzner's, and no server says otherwise. */
  foreign: boolean;
  networkZone?: string;
  /** The kubelet's `--node-ip`. */
  nodeIps: string[];
  internalIps: string[];
  externalIps: string[];
}

export interface Cluster {
  snapshot: Snapshot;
  nodes: Node[];
  servers: Server[];
  ccm?: CcmSettings;
  /** The one that the CCM names. */
  network?: CloudNetwork;
  /** The network zones of the nodes that have a private node IP. */
  privateZones: Set<string>;
}

export function providerIdOf(server: Pick<Server, "kind" | "id"> | undefined): string {
  if (server === undefined) return "hcloud://<server ID>";
  return `${server.kind === "cloud" ? "hcloud" : "hrobot"}://${server.id}`;
}

export function zoneOfLocation(location = ""): string | undefined {
  return KNOWN_LOCATIONS.includes(location) ? describeLocation(location).networkZone : undefined;
}

function parseProviderId(text = ""): Node["claim"] {
  const [, prefix, id] = /^(hcloud:\/\/(?:bm-)?|hrobot:\/\/)(\d+)$/.exec(text) ?? [];
  return id === undefined ? undefined : { kind: prefix === "hcloud://" ? "cloud" : "robot", id: Number(id) };
}

/** An IPv6 address stands for its whole /64. */
function asServerAddress(address: string): string {
  return familyOf(address) === "IPv6" ? firstHost(address) : address;
}

function listServers({ cloud, robot }: Snapshot, ccm?: CcmSettings): Server[] {
  const publicIps = (ipv4?: string | null, ipv6?: string | null): string[] =>
    canonical([ipv4, ipv6?.split("/")[0]]).map(asServerAddress);
  return [
    ...(cloud?.servers ?? []).map((server): Server => ({
      kind: "cloud",
      id: server.id,
      name: server.name,
      providerId: `hcloud://${server.id}`,
      publicIps: publicIps(server.public_net.ipv4?.ip, server.public_net.ipv6?.ip),
      cloud: server,
    })),
    ...(robot ?? []).map((server): Server => ({
      kind: "robot",
      id: server.server_number,
      name: server.server_name,
      providerId: `${ccm?.fork ? "hcloud://bm-" : "hrobot://"}${server.server_number}`,
      publicIps: publicIps(server.server_ip, server.server_ipv6_net),
    })),
  ];
}

function describeNode({ metadata, spec, status }: KubeNode, servers: readonly Server[]): Node {
  const { name, labels = {}, annotations = {} } = metadata;
  const listed = (wanted: string): string[] =>
    canonical(status?.addresses?.filter(({ type }) => type === wanted).map(({ address }) => address) ?? []);
  const nodeIps = canonical(annotations["alpha.kubernetes.io/provided-node-ip"]?.split(",") ?? []);
  const [internalIps, externalIps] = [listed("InternalIP"), listed("ExternalIP")];
  const claim = parseProviderId(spec?.providerID);

  // Private addresses repeat between networks, and an ExternalIP may be a gateway's or a floating one.
  const holding = (addresses: string[]): Server | undefined => {
    const own = addresses.filter(isPublic).map(asServerAddress);
    return servers.find(({ publicIps }) => publicIps.some((address) => own.includes(address)));
  };
  const server =
    holding(nodeIps) ??
    servers.find(({ kind, id }) => kind === claim?.kind && id === claim.id) ??
    servers.find((other) => other.name === name && (claim === undefined || claim.kind === other.kind)) ??
    holding([...internalIps, ...externalIps]);
  const labelled = (["cloud", "robot"] as const).find(
    (kind) => labels["instance.hetzner.cloud/provided-by"] === kind,
  );
  const kind = server?.kind ?? claim?.kind ?? labelled;
  const tainted = (word: string): boolean =>
    (spec?.taints ?? []).some(({ key }) => key === `node.cloudprovider.kubernetes.io/${word}`);
  const ready = status?.conditions?.find(({ type }) => type === "Ready")?.status ?? "True";
  return {
    ...{ name, kind, labels, annotations, claim, server, nodeIps, internalIps, externalIps },
    foreign: server === undefined && (spec?.providerID ?? "").startsWith(FOREIGN_PREFIX),
    podCidrs: spec?.podCIDRs ?? [],
    uninitialized: tainted("uninitialized"),
    down: ready !== "True",
    silent: ready === "Unknown",
    shutDown: tainted("shutdown"),
    providerId: spec?.providerID || undefined,
    networkZone:
      kind === "robot"
        ? ROBOT_ZONE
        : (server?.cloud?.location.network_zone ?? zoneOfLocation(labels[REGION_LABEL])),
  };
}

export function describeCluster(snapshot: Snapshot): Cluster {
  const ccm = snapshot.ccm && readSettings(snapshot.ccm);
  const servers = listServers(snapshot, ccm);
  const nodes = snapshot.nodes.map((node) => describeNode(node, servers));
  const onPrivateIps = nodes.filter(({ nodeIps }) => nodeIps.some(fitsNetwork));
  const networks = snapshot.cloud?.networks ?? [];
  return {
    snapshot,
    servers,
    ccm,
    nodes,
    privateZones: new Set(onPrivateIps.flatMap(({ networkZone }) => networkZone ?? [])),
    network:
      networks.find(({ id }) => `${id}` === ccm?.network) ??
      networks.find(({ name }) => name === ccm?.network),
  };
}
