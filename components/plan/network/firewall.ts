import { checkHostName, Role } from "../nodes/pools";
import { ACCESS_PORT, API_PORT, includesPort, MESH_PORT, SSH_PORT } from "../base/ports";
import { firstPerPath, type Problem } from "../base/problems";
import type { PlannedGateway } from "./gateway";
import type { Spec } from "../spec/schema";
import { isClosed, type Service } from "./reach";
import { sortedEntries } from "../base/values";

/** Lets traffic in on the public interface. Whatever no rule names is dropped. */
export interface FirewallRule {
  description: string;
  protocol: "tcp" | "udp" | "icmp";
  /** One port, or `first-last`. */
  port?: string;
  sourceIps: string[];
}

/** The description of the rule that lets in the join loop, or the deployer of a closed mesh. `review` knows it by that. */
export const JOIN_RULE = "SSH from control planes";

/** The same for the rule that lets in the deployer of a closed private cluster. */
export const GATEWAY_RULE = "SSH from the gateway";
/** The same for the tunnel of `access.peers`. */
export const PEERS_RULE = "WireGuard for peers";

/** The description of the rule that each list of `access` makes. */
export const RULE_OF_LIST: Record<Service, string> = { ssh: "SSH", api: "Kubernetes API" };

/** Stands among a rule's sources until the gateway has its public address. */
export const GATEWAY_SOURCE = "<gateway>";

const ANYWHERE = ["0.0.0.0/0", "::/0"];
const SOURCES_PER_RULE = 100;
const SOURCES_PER_FIREWALL = 500;
const RULES_PER_FIREWALL = 50;

/** As many rules as Hetzner's limit on sources calls for: none, for a port that is closed. */
function allow(rule: Omit<FirewallRule, "sourceIps">, sources: readonly string[]): FirewallRule[] {
  const sorted = [...new Set(sources)].sort();
  return Array.from({ length: Math.ceil(sorted.length / SOURCES_PER_RULE) }, (_, index) => ({
    ...rule,
    sourceIps: sorted.slice(index * SOURCES_PER_RULE, (index + 1) * SOURCES_PER_RULE),
  }));
}

export interface Openings {
  access: Spec["access"];
  mesh: boolean;
  nodePorts: string;
  /** The names of the load balancers that reach nodes at their public addresses. */
  loadBalancers: readonly string[];
}

function allowPeers({ peers }: Spec["access"]): FirewallRule[] {
  const rule = { description: PEERS_RULE, protocol: "udp", port: `${ACCESS_PORT}` } as const;
  return allow(rule, Object.keys(peers).length > 0 ? ANYWHERE : []);
}

function allowSsh(description: string, sources: readonly string[]): FirewallRule[] {
  return allow({ description, protocol: "tcp", port: `${SSH_PORT}` }, sources);
}

function allowApi(sources: readonly string[]): FirewallRule[] {
  return allow({ description: RULE_OF_LIST.api, protocol: "tcp", port: `${API_PORT}` }, sources);
}

function allowNodePorts({ nodePorts: sources = [] }: Spec["access"], port: string): FirewallRule[] {
  return (["tcp", "udp"] as const).flatMap((protocol) =>
    allow({ description: "Node ports", protocol, port }, sources),
  );
}

function allowRules({ rules }: Spec["access"], role: Role): FirewallRule[] {
  return sortedEntries(rules)
    .filter(([, rule]) => (rule.role ?? role) === role)
    .flatMap(([name, { protocol, port, sources }]) =>
      allow({ description: `Rule ${name}`, protocol, port }, sources),
    );
}

/** For a foreign host, whose SSH is its owner's and which no load balancer reaches. */
export function openedBySpec(
  role: Role,
  { access, nodePorts }: Pick<Openings, "access" | "nodePorts">,
): FirewallRule[] {
  return [...allowNodePorts(access, nodePorts), ...allowRules(access, role)];
}

export function gatewayRules(access: Spec["access"], { apiServers }: PlannedGateway): FirewallRule[] {
  return [
    ...allow({ description: "ICMP", protocol: "icmp" }, ANYWHERE),
    ...allowPeers(access),
    ...allowSsh(RULE_OF_LIST.ssh, access.ssh ?? ANYWHERE),
    ...allowApi(Object.keys(apiServers).length > 0 ? (access.api ?? ANYWHERE) : []),
  ];
}

/** Stands among a rule's sources until the load balancer has its address. */
export function loadBalancerSource(name: string): string {
  return `<load-balancer-${name}>`;
}

export function firewallRules(
  role: Role,
  { access, mesh, nodePorts, loadBalancers }: Openings,
): FirewallRule[] {
  const api = role === Role.ControlPlane ? (access.api ?? ANYWHERE) : [];
  return [
    ...allow({ description: "ICMP", protocol: "icmp" }, ANYWHERE),
    // WireGuard answers no stranger, and a list of peers would change the firewall with every node.
    ...allow({ description: "WireGuard", protocol: "udp", port: `${MESH_PORT}` }, mesh ? ANYWHERE : []),
    ...(mesh && role === Role.ControlPlane ? allowPeers(access) : []),
    ...allowSsh(RULE_OF_LIST.ssh, access.ssh ?? ANYWHERE),
    ...allowSsh(GATEWAY_RULE, !mesh && isClosed({ access }, "ssh") ? [GATEWAY_SOURCE] : []),
    ...allowApi(api),
    ...allowNodePorts(access, nodePorts),
    ...allow(
      { description: "Load balancers", protocol: "tcp", port: nodePorts },
      loadBalancers.map(loadBalancerSource),
    ),
    ...allowRules(access, role),
  ];
}

/** The same rules for a host whose sshd listens elsewhere. */
export function withSshPort<Rule extends Pick<FirewallRule, "description">>(
  rules: readonly Rule[],
  port: number,
): Rule[] {
  const forSsh = [RULE_OF_LIST.ssh, JOIN_RULE, GATEWAY_RULE];
  return rules.map((rule) => (forSsh.includes(rule.description) ? { ...rule, port: `${port}` } : rule));
}

export function isOpenToAll(cidrs: readonly string[] | undefined): boolean {
  return cidrs === undefined || cidrs.includes("0.0.0.0/0");
}

function checkSize(rules: readonly FirewallRule[]): Problem[] {
  const sources = rules.reduce((sum, rule) => sum + rule.sourceIps.length, 0);
  const problems: Problem[] = [];
  if (sources > SOURCES_PER_FIREWALL) {
    problems.push({
      path: ["access"],
      cause: `the firewall would need ${sources} entries, and Hetzner allows ${SOURCES_PER_FIREWALL}`,
      remedy: "Merge addresses into wider CIDRs; each CIDR in nodePorts counts twice",
    });
  }
  if (rules.length > RULES_PER_FIREWALL) {
    problems.push({
      path: ["access", "rules"],
      cause: `the firewall would need ${rules.length} rules, and Hetzner allows ${RULES_PER_FIREWALL}`,
      remedy: "Merge ports into ranges",
    });
  }
  return problems;
}

/** What listens on a node's public address too, and is only for other nodes or has a setting of its own. */
const CLOSED: [protocol: string, port: number, what: string][] = [
  ["tcp", SSH_PORT, "SSH, which access.ssh controls"],
  ["tcp", API_PORT, "the Kubernetes API, which access.api controls"],
  ["tcp", 10_250, "the kubelet"],
  ["udp", 8472, "the pod network's VXLAN port, which has no authentication"],
];

export function checkFirewalls(
  firewalls: Record<Role, FirewallRule[]>,
  { rules }: Spec["access"],
): Problem[] {
  const own = Object.entries(rules).flatMap(([name, { protocol, port, sources }]): Problem[] => {
    const path = ["access", "rules", name];
    const exposed = CLOSED.filter(([kind, number]) => kind === protocol && includesPort(port, number));
    return [
      ...checkHostName(name, path),
      ...exposed.map(([, number, what]) => ({
        path: [...path, "port"],
        cause: `${protocol}/${number} is ${what}`,
        remedy: "Leave that port out",
      })),
      ...(sources.length > 0
        ? []
        : [
            {
              path: [...path, "sources"],
              cause: "the list is empty",
              remedy: 'List at least one CIDR. To allow everyone, use ["0.0.0.0/0", "::/0"]',
            },
          ]),
    ];
  });
  return firstPerPath([...Object.values(firewalls).flatMap(checkSize), ...own]);
}
