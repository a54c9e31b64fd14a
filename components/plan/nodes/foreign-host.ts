/** What a foreign host must be like before it is changed, judged from what it reports. */
import { includesPort } from "../base/ports";
import type { Decisions } from "../decisions";
import { Cni } from "../k3s/config";
import { Role } from "./pools";
import {
  findObstacles,
  type HostFacts,
  listeners,
  LOCAL_ONLY,
  type Needs,
  type Port,
  portsOf,
} from "./robot-host";

/** From the host to a node's public address. */
export interface MeshPath {
  address: string;
  /** Of the mesh. */
  mtu: number;
}

export interface ForeignNeeds extends Needs {
  /** As `first-last`. */
  nodePorts: string;
  /** Absent if it is not to be measured. */
  path?: MeshPath;
}

const tcp = (...ports: number[]): Port[] => ports.map((port) => ({ protocol: "tcp", port }));

/** Where the cluster listens on all of a worker's addresses, besides node ports and WireGuard. */
export function exposedPorts({ cluster, nodes }: Decisions): Port[] {
  const shares = nodes.some(({ overrides }) => overrides["embedded-registry"] === true);
  return [
    ...tcp(10_250, 10_256),
    { protocol: "udp", port: 8472 },
    // Its health checks, Hubble, and the metrics of its agent, operator, Envoy and Hubble.
    ...(cluster.cni === Cni.Cilium ? tcp(4240, 4244, 9962, 9963, 9964, 9965) : []),
    ...(shares ? tcp(5001, 6443) : []),
  ];
}

export function neededPorts(plan: Decisions): Port[] {
  const all = [...portsOf(Role.Worker, true), ...exposedPorts(plan)];
  return [...new Map(all.map((one) => [`${one.protocol}/${one.port}`, one])).values()];
}

function unfitForK3s({ architecture = "amd64", cmdline = "" }: HostFacts): string[] {
  const words = cmdline.split(" ");
  const noMemoryCgroup = words.includes("cgroup_disable=memory") && !words.includes("cgroup_enable=memory");
  return [
    ...(["amd64", "arm64"].includes(architecture)
      ? []
      : [`Its architecture is ${architecture}. Install an operating system for amd64 or arm64.`]),
    ...(noMemoryCgroup
      ? [
          "Its kernel has disabled the memory cgroup, which the kubelet needs. Boot it with cgroup_enable=memory.",
        ]
      : []),
  ];
}

/** Each reason not to take over a host that belongs to no cluster yet. */
export function foreignObstacles(facts: HostFacts, needs: ForeignNeeds): string[] {
  const shut = listeners(facts)
    .filter(({ address, port }) => includesPort(needs.nodePorts, port) && !LOCAL_ONLY.test(address))
    .map(
      ({ protocol, port }) =>
        `Something listens on ${protocol} port ${port}, which is among the node ports (${needs.nodePorts}) and would be blocked by the firewall. Stop it, or move it.`,
    );
  return [...findObstacles(facts, needs), ...unfitForK3s(facts), ...new Set(shut)];
}

/** Between IPv4 addresses. */
const WIREGUARD_OVERHEAD = 60;

/** The size on the way of the mesh's largest packet. */
export function packetOf(mtu: number): number {
  return mtu + WIREGUARD_OVERHEAD;
}

/** `measured` is what path.sh printed. */
export function judgePath({ address, mtu }: MeshPath, measured: number | null): string[] {
  const skipping = "To skip that check, set checkMtu: false.";
  if (measured === null)
    return [
      `It has no ping command, which is needed to measure the path MTU. Install iputils-ping. ${skipping}`,
    ];
  if (measured === 0)
    return [
      `Its pings to the node at ${address} get no answer, so the path MTU is unknown. Allow ICMP. ${skipping}`,
    ];
  if (measured >= packetOf(mtu)) return [];
  return [
    `Its path MTU to ${address} is ${measured}, and the mesh needs ${packetOf(mtu)}, so large packets would be lost. ` +
      `Raise the path MTU, or join it to a new cluster with network.mtu: ${measured - WIREGUARD_OVERHEAD}.`,
  ];
}
