import { Role } from "./pools";
import { API_PORT, MESH_PORT, SSH_PORT } from "./ports";
import type { Problem } from "./problems";
import type { Spec } from "./schema";

/** Lets traffic in on the public interface. Whatever no rule names is dropped. */
export interface FirewallRule {
  description: string;
  protocol: "tcp" | "udp" | "icmp";
  /** One port, or `first-last`. */
  port?: string;
  sourceIps: string[];
}

const ANYWHERE = ["0.0.0.0/0", "::/0"];
const SOURCES_PER_RULE = 100;
const SOURCES_PER_FIREWALL = 500;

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
    ...allow({ description: "SSH", protocol: "tcp", port: `${SSH_PORT}` }, access.ssh ?? ANYWHERE),
    ...allow({ description: "Kubernetes API", protocol: "tcp", port: `${API_PORT}` }, api),
    ...allow({ description: "Node ports", protocol: "tcp", port: nodePorts }, access.nodePorts ?? []),
    ...allow({ description: "Node ports", protocol: "udp", port: nodePorts }, access.nodePorts ?? []),
    ...allow(
      { description: "Load balancers", protocol: "tcp", port: nodePorts },
      loadBalancers.map(loadBalancerSource),
    ),
  ];
}

/** The same rules for a host whose sshd listens elsewhere. */
export function withSshPort(rules: readonly FirewallRule[], port: number): FirewallRule[] {
  return rules.map((rule) => (rule.description === "SSH" ? { ...rule, port: `${port}` } : rule));
}

export function isOpenToAll(ranges: readonly string[] | undefined): boolean {
  return ranges === undefined || ranges.includes("0.0.0.0/0");
}

export function checkFirewall(rules: readonly FirewallRule[]): Problem[] {
  const sources = rules.reduce((sum, rule) => sum + rule.sourceIps.length, 0);
  if (sources <= SOURCES_PER_FIREWALL) return [];
  return [
    {
      path: ["access"],
      cause: `the firewall would need ${sources} entries, and Hetzner allows ${SOURCES_PER_FIREWALL}`,
      remedy: "Merge addresses into wider ranges; each range of nodePorts counts twice",
    },
  ];
}
