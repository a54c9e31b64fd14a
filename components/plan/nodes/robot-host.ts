/** What a Robot server must be like before it is changed, judged from what it and Robot report. */
import { isIP } from "node:net";
import { Role } from "./pools";
import {
  API_PORT,
  includesPort,
  LOCAL_API_PORT,
  MESH_INTERFACE,
  MESH_PORT,
  PEER_LIST_PORT,
} from "../base/ports";
import { addressAt, canonicalAddress, contains, overlap, readCidr, within } from "../base/cidrs";
import { RobotIpv6 } from "./robot";

export interface Port {
  protocol: string;
  port: number;
}

/** What a cluster needs of a server. */
export interface Needs {
  /** CIDRs that no route of the host's may overlap. */
  ranges: string[];
  ports: Port[];
  /** In a private cluster: the vSwitch's VLAN, and the CIDR that is reached over it. */
  vlan?: { id: number; range: string };
  /** In a mesh: WireGuard's port. */
  meshPort?: number;
}

export function portsOf(role: Role, mesh: boolean): Port[] {
  const tcp = [
    LOCAL_API_PORT,
    10248,
    10250,
    10256,
    ...(role === Role.ControlPlane ? [API_PORT, 2379, 2380, ...(mesh ? [PEER_LIST_PORT] : [])] : []),
  ];
  const udp = [8472, ...(mesh ? [MESH_PORT] : [])];
  return [
    ...tcp.map((port) => ({ protocol: "tcp", port })),
    ...udp.map((port) => ({ protocol: "udp", port })),
  ];
}

/** What inspect.sh prints. */
export interface HostFacts {
  machineId: string;
  /** Who took the host over, as written then. */
  owner: string;
  k3s: "absent" | "stopped" | "running";
  system: string;
  /** As dpkg names it. */
  architecture?: string;
  /** The kernel's. */
  cmdline?: string;
  routes: { dst: string; dev?: string }[];
  /** Its lasting IPv6 addresses. */
  ipv6: string[];
  links: { ifname: string; linkinfo?: { info_kind?: string; info_data?: { id?: number } } }[];
  /** Each as "tcp 0.0.0.0:22". */
  listening: string[];
}

interface Listener extends Port {
  address: string;
}

/** Addresses that nobody else can reach. */
export const LOCAL_ONLY = /^(127\.|\[::1\]|\[fe80:)/;

export function listeners({ listening }: HostFacts): Listener[] {
  return listening.map((line) => {
    const [, protocol = "", address = "", port = ""] = /^(\w+) (.*):(\d+)$/.exec(line) ?? [];
    return { protocol, address, port: Number(port) };
  });
}

/** Each reason not to take over a host that belongs to no cluster yet. */
export function findObstacles(facts: HostFacts, { ranges, ports, vlan, meshPort }: Needs): string[] {
  const onVlan = (device: string | undefined): boolean =>
    vlan !== undefined &&
    facts.links.some(
      ({ ifname, linkinfo }) =>
        ifname === device &&
        (ifname.endsWith(`.${vlan.id}`) ||
          (linkinfo?.info_kind === "vlan" && linkinfo.info_data?.id === vlan.id)),
    );
  const routes = facts.routes.flatMap(({ dst, dev }) => {
    const route = readCidr(dst)?.cidr;
    if (route === undefined) return [];
    // The way to the Network over the VLAN is the cluster's own, even if it covers more.
    const clashes = onVlan(dev)
      ? ranges.filter((cidr) => cidr !== vlan?.range && within(route, cidr))
      : ranges.filter((cidr) => overlap(cidr, route));
    return clashes.map(
      (cidr) =>
        `Its route to ${route}${dev ? ` over ${dev}` : ""} overlaps the cluster's ${cidr}. Remove the route, or give the cluster other CIDRs.`,
    );
  });
  const taken = ports.filter((needed) =>
    listeners(facts).some(({ protocol, port }) => protocol === needed.protocol && port === needed.port),
  );
  const meshTaken = meshPort !== undefined && facts.links.some(({ ifname }) => ifname === MESH_INTERFACE);
  return [
    ...(/\b(debian|ubuntu)\b/.test(facts.system)
      ? []
      : [`It runs "${facts.system}". Install Debian or Ubuntu on it.`]),
    ...(facts.k3s === "absent" ? [] : ["It has another k3s. Uninstall that first."]),
    ...(meshTaken ? [`It has an interface ${MESH_INTERFACE} already. Remove that first.`] : []),
    ...new Set(routes),
    ...taken.map(
      ({ protocol, port }) =>
        `Something listens on ${protocol} port ${port}, which the cluster needs. Stop it, or move it.`,
    ),
  ];
}

/** The public IPv6 address that a host is to be known by, and whether it has yet to be given it. */
export function findIpv6(
  facts: HostFacts,
  subnet: string,
  which: RobotIpv6,
): { address: string; missing: boolean; obstacles: string[] } {
  const held = facts.ipv6.filter((address) => contains(subnet, address));
  const first = canonicalAddress(subnet.replace("/64", "1"));
  const address = which === RobotIpv6.First ? first : (held[0] ?? "");
  const obstacle = `It has no address in its IPv6 subnet ${subnet}, which the cluster needs. Give it one, and a default route over fe80::1.`;
  return { address, missing: !held.includes(address), obstacles: held.length > 0 ? [] : [obstacle] };
}

/** The ports that answer on a public address now, and that no rule keeps open. */
export function closedBy(rules: readonly { protocol: string; port?: string }[], facts: HostFacts): string[] {
  const isOpen = ({ protocol, port }: Port): boolean =>
    rules.some((rule) => rule.protocol === protocol && rule.port !== undefined && inPorts(rule.port, port));
  const closed = listeners(facts).filter(
    (listener) => !LOCAL_ONLY.test(listener.address) && !isOpen(listener),
  );
  return [...new Set(closed.map(({ protocol, port }) => `${port}/${protocol}`))];
}

function inPorts(text: string, port: number): boolean {
  return text.split(",").some((part) => includesPort(part, port));
}

export interface SwitchRule {
  action: string;
  ip_version?: string | null;
  protocol?: string | null;
  src_ip?: string | null;
  dst_ip?: string | null;
  src_port?: string | null;
  dst_port?: string | null;
  tcp_flags?: string | null;
}

/** Robot's own firewall, on the switch port. It keeps no state, and the first rule that matches decides. */
export interface SwitchFirewall {
  status: string;
  filter_ipv6?: boolean;
  /** Lets Hetzner's own services through, its resolvers among them. */
  whitelist_hos?: boolean;
  rules: { input?: SwitchRule[]; output?: SwitchRule[] };
}

interface Packet {
  what: string;
  protocol: string;
  from: [string, number];
  to: [string, number];
  flag?: string;
  ipv6?: boolean;
}

function passes(rules: readonly SwitchRule[], { protocol, from, to, flag, ipv6 }: Packet): boolean {
  const holds = (cidr: string | null | undefined, address: string): boolean =>
    !cidr || (isIP(address) !== 0 && contains(readCidr(cidr)?.cidr ?? "::/128", address));
  const rule = rules.find(
    (candidate) =>
      candidate.ip_version !== (ipv6 ? "ipv4" : "ipv6") &&
      (candidate.protocol ?? protocol) === protocol &&
      holds(candidate.src_ip, from[0]) &&
      holds(candidate.dst_ip, to[0]) &&
      (!candidate.src_port || inPorts(candidate.src_port, from[1])) &&
      (!candidate.dst_port || inPorts(candidate.dst_port, to[1])) &&
      (!candidate.tcp_flags || candidate.tcp_flags.split("|").includes(flag ?? "")),
  );
  return rule?.action === "accept";
}

/** What the cluster needs and that firewall drops. */
export function blockedBySwitch(
  { status, rules, filter_ipv6: filtersIpv6, whitelist_hos: hetznerPasses }: SwitchFirewall,
  address: string,
  { vlan, meshPort, ports }: Needs,
  ipv6 = false,
): string[] {
  if (status === "disabled") return [];
  // Peers come and go, so only a rule for any source will do.
  const ANYONE = "anyone";
  const HIGH = 45_000;
  // A pod's connection leaves from any of these, where the host's own use the upper half.
  const sourcePorts = [1024, 10_000, 32_767, HIGH, 65_535];
  const answers = sourcePorts.map((port): Packet => ({
    what: "answers to its own and its pods' TCP connections (flag ack, ports 1024-65535)",
    protocol: "tcp",
    from: [ANYONE, 443],
    to: [address, port],
    flag: "ack",
  }));
  const lookups = (resolver: string): Packet[] =>
    sourcePorts.map((port) => ({
      what: "answers over UDP, as from DNS (to ports 1024-65535)",
      protocol: "udp",
      from: [resolver, 53],
      to: [address, port],
    }));
  // Any source that a rule names may be the server's resolver.
  const resolver = (rules.input ?? [])
    .flatMap(({ src_ip }) => src_ip?.split("/")[0] ?? [])
    .find(
      (source) =>
        !contains(vlan?.range ?? "::/128", source) &&
        lookups(source).every((packet) => passes(rules.input ?? [], packet)),
    );
  const inbound: Packet[] = [
    ...answers,
    ...(hetznerPasses ? [] : lookups(resolver ?? ANYONE)),
    ...(ipv6 && filtersIpv6
      ? answers.map((one): Packet => ({ ...one, what: `IPv6 ${one.what}`, to: [ANYONE, one.to[1]], ipv6 }))
      : []),
    ...(meshPort === undefined
      ? []
      : [
          {
            what: `WireGuard (UDP ${meshPort}, from anywhere)`,
            protocol: "udp",
            from: [ANYONE, meshPort],
            to: [address, meshPort],
          } satisfies Packet,
        ]),
    ...(vlan === undefined ? [] : ports).flatMap(({ protocol, port }): Packet[] => {
      const cidr = vlan?.range ?? "";
      const ends = [2, 2 ** (32 - Number(cidr.split("/")[1])) - 2].map((offset) => addressAt(cidr, offset));
      return ends.map((peer) => ({
        what: `the vSwitch's traffic (all from ${cidr})`,
        protocol,
        from: [peer, HIGH],
        to: [peer, port],
        flag: "syn",
      }));
    }),
  ];
  const output = rules.output ?? [];
  const blocked = inbound.filter(
    (packet) =>
      !passes(rules.input ?? [], packet) ||
      (output.length > 0 && !passes(output, { ...packet, from: packet.to, to: packet.from, flag: "ack" })),
  );
  return [
    ...new Set(
      blocked.map(({ what }) => `Its firewall in Robot drops ${what}. Allow that there, in both directions.`),
    ),
  ];
}
