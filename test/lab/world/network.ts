/** The lab's internet: this process's own namespace, which routes between all machines and has no way out. */
import { mkdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import { HETZNER_RESOLVERS, RESOLVERS, SERVICES, SERVICES_IPV6 } from "../addresses";
import { run } from "../run";
import { ip } from "./ip";
import { NatRouters } from "./nat";
import { Outages } from "./outages";

/** As on Hetzner, every machine has one public address and this gateway, and no neighbours. */
export const GATEWAY = "172.31.1.1";
const MTU = 1500;
/** What the names of private links start with. Nothing passes between them and the rest, and a packet that is too large is dropped silently. */
export const PRIVATE = "priv";

export interface InboundRule {
  protocol: string;
  port?: string | null;
  source_ips: string[];
}

export interface Attachment {
  name: string;
  ipv4: string;
  /** A /64, all of which is routed to the machine. */
  ipv6: string;
  /** The address in it that the machine is set up with. Default: 1. */
  hostPart?: number;
  /** Where it differs from a server with both public addresses. `none`: it has no public interface. `nat`: `ipv4` is that of a router before it. */
  uplink?: "ipv4" | "none" | "nat";
  /** The floating IPs that are assigned to it. */
  floating?: string[];
}

function floatingRoute(address: string, { name, ipv4 }: Attachment): string {
  return `route add ${address} via ${address.includes(":") ? "fe80::2" : ipv4} dev ${name} onlink`;
}

/** The router's end of a machine's cable. */
function routesTo(attachment: Attachment): string[] {
  const { name, ipv4, ipv6, floating = [] } = attachment;
  return [
    `link set ${name} up`,
    `route add ${ipv4}/32 dev ${name}`,
    `address add fe80::1/64 dev ${name} nodad`,
    `route add ${ipv6} via fe80::2 dev ${name}`,
    ...floating.map((address) => floatingRoute(address, attachment)),
  ];
}

export class Network {
  readonly outages = new Outages();
  readonly nat = new NatRouters(this);
  private readonly unplugged = new Set<string>();
  private pending: Promise<unknown> = Promise.resolve();

  constructor(private readonly folder: string) {}

  namespaceOf(name: string): string {
    return path.join(this.folder, "netns", name);
  }

  async start(): Promise<void> {
    mkdirSync(path.join(this.folder, "netns"));
    await ip([
      "link set lo up",
      `address add ${SERVICES_IPV6}/128 dev lo`,
      ...[GATEWAY, SERVICES, ...RESOLVERS, ...HETZNER_RESOLVERS].map(
        (address) => `address add ${address}/32 dev lo`,
      ),
      // The lab's services are addresses of this namespace, and a Network's routes must come before them.
      "rule add pref 100 lookup local",
      "rule delete pref 0",
    ]);
    writeFileSync("/proc/sys/net/ipv4/ip_forward", "1");
    writeFileSync("/proc/sys/net/ipv6/conf/all/forwarding", "1");
    // Their answers come back through a gateway.
    writeFileSync("/proc/sys/net/ipv4/conf/all/accept_local", "1");
    await this.setFirewalls(new Map());
  }

  async attach({ name, ipv4, ipv6, hostPart = 1, uplink, floating }: Attachment): Promise<void> {
    const namespace = this.namespaceOf(name);
    writeFileSync(namespace, "");
    await run(["unshare", `--net=${namespace}`, "ip", "link", "set", "lo", "up"]);
    if (uplink === "none" || uplink === "nat") {
      this.unplugged.add(name);
      if (uplink === "nat") await this.nat.plugIn({ name, ipv4, ipv6 });
      return;
    }
    const global = [
      `address add ${ipv6.replace("::/", `::${hostPart}/`)} dev eth0 nodad`,
      "route add ::/0 via fe80::1 dev eth0",
    ];
    await ip([
      `link add ${name} mtu ${MTU} type veth peer name eth0 mtu ${MTU} netns ${namespace}`,
      ...routesTo({ name, ipv4, ipv6, floating }),
    ]);
    await ip(
      [
        "link set eth0 up",
        `address add ${ipv4}/32 dev eth0`,
        `route add default via ${GATEWAY} dev eth0 onlink`,
        "address add fe80::2/64 dev eth0 nodad",
        ...(uplink === "ipv4" ? [] : global),
      ],
      namespace,
    );
  }

  async routeFloatingIp(address: string, to?: Attachment): Promise<void> {
    await run(["ip", address.includes(":") ? "-6" : "-4", "route", "flush", "exact", address]);
    if (to) await ip([floatingRoute(address, to)]);
  }

  /** For a virtual machine, which sets its own end up. */
  async attachTap(attachment: Attachment): Promise<void> {
    await ip([`tuntap add ${attachment.name} mode tap`, ...routesTo(attachment)]);
  }

  /** An interface such as Docker's, whose address sorts before the public one and must not become the node's. */
  async addStrayInterface(name: string): Promise<void> {
    await ip(
      ["link add docker0 type bridge", "address add 172.17.0.1/16 dev docker0", "link set docker0 up"],
      this.namespaceOf(name),
    );
  }

  async detach(name: string): Promise<void> {
    if (!this.unplugged.delete(name)) await ip([`link delete ${name}`]);
    await this.nat.unplug(name);
    await run(["umount", "--lazy", this.namespaceOf(name)]);
  }

  /** Hetzner's firewalls: stateful, in front of the machine, and dropping all that no rule allows. Machines without one are open. */
  async setFirewalls(rulesByMachine: Map<string, InboundRule[]>): Promise<void> {
    const lines = [...rulesByMachine].flatMap(([name, rules]) => [
      ...rules.flatMap(({ protocol, port, source_ips }) =>
        source_ips.map((source) => {
          const v6 = source.includes(":");
          const match = port
            ? `${protocol} dport ${port === "any" ? "1-65535" : port}`
            : `meta l4proto ${protocol === "icmp" && v6 ? "icmpv6" : protocol}`;
          return `oifname "${name}" ${v6 ? "ip6" : "ip"} saddr ${source} ${match} accept`;
        }),
      ),
      `oifname "${name}" drop`,
    ]);
    // After routing, so that it also covers the load balancers, which send from this namespace.
    const input = `table inet cloud
delete table inet cloud
table inet cloud {
  chain firewalls {
    type filter hook postrouting priority 0;
    ct state established,related accept
    icmpv6 type { nd-neighbor-solicit, nd-neighbor-advert } accept
    ${lines.join("\n")}
  }
  chain private {
    type filter hook forward priority 0;
    iifname "${PRIVATE}*" oifname != "${PRIVATE}*" drop
    iifname != "${PRIVATE}*" oifname "${PRIVATE}*" drop
  }
  chain oversize {
    type filter hook output priority 0;
    oifname "${PRIVATE}*" icmp type destination-unreachable icmp code frag-needed drop
  }
}
`;
    const apply = (): Promise<string> => run(["nft", "--file", "-"], { input });
    await (this.pending = this.pending.then(apply, apply));
  }
}
