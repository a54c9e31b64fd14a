/** What the later layers need to know about a node's server, whichever kind it is. */
import type * as hcloud from "@pulumi/hcloud";
import * as pulumi from "@pulumi/pulumi";
import type { LoadBalancer } from "../cloud/load-balancer";
import type { Host } from "../host/host";
import type { KeyPair } from "../host/keys";
import { SSH_PORT } from "../plan/base/ports";
import { type FirewallRule, GATEWAY_SOURCE, JOIN_RULE, loadBalancerSource } from "../plan/network/firewall";
import type { Service } from "../plan/network/reach";
import type { Plan } from "../plan/plan";

export interface NodeServer {
  host: Host;
  /** Its public address in each family in which it has one. */
  externalIps: pulumi.Input<string>[];
  /** Of a server at Hetzner that has one. It waits for no step. */
  publicIpv4?: pulumi.Output<string>;
  providerId: pulumi.Input<string>;
  serverType: pulumi.Input<string>;
  location: pulumi.Input<string>;
  /** The real values of the planned labels that only Hetzner knows. */
  labels: Record<string, pulumi.Input<string>>;
  /** Of a Cloud server's interface in the Network. */
  mac?: pulumi.Output<string>;
}

/** What every part of the wiring is given. */
export interface Context {
  /** Of the component. */
  name: string;
  parent: pulumi.Resource;
  plan: Plan;
  secret: pulumi.Output<string>;
  clientKey: pulumi.Output<KeyPair>;
  provider: hcloud.Provider;
  /** For `dependsOn`: nothing is created or changed at Hetzner unless the checks of the preview pass. */
  checked: pulumi.Output<pulumi.Resource[]>;
  /** The same for an input. It depends on no resource, and is known in a preview. */
  reported: Promise<unknown>;
  /** In a preview: the lists of `access` that lose a range. */
  narrowed: Promise<Service[]>;
  /** The names of the Cloud servers that do not exist yet, as far as that is known. */
  newServers: Promise<string[]>;
}

export type Rule = Omit<FirewallRule, "sourceIps"> & { sourceIps: pulumi.Input<string>[] };

/** For the join loop, and for the deployer of a closed mesh. */
export function sshFromControlPlanes(addresses: readonly pulumi.Input<string>[]): Rule {
  const sourceIps = addresses.map((address) => pulumi.interpolate`${address}/32`);
  return { description: JOIN_RULE, protocol: "tcp", port: `${SSH_PORT}`, sourceIps };
}

/** What firewalls name, and the plan has only placeholders for. */
export interface Senders {
  balancers: Record<string, LoadBalancer>;
  egressAddress?: pulumi.Output<string>;
}

export function withAddresses(rules: readonly FirewallRule[], { balancers, egressAddress }: Senders): Rule[] {
  const sources = new Map(
    Object.entries(balancers).map(([key, { ipv4 }]) => [
      loadBalancerSource(key),
      pulumi.interpolate`${ipv4}/32`,
    ]),
  );
  if (egressAddress) sources.set(GATEWAY_SOURCE, pulumi.interpolate`${egressAddress}/32`);
  return rules.map((rule) => ({
    ...rule,
    sourceIps: rule.sourceIps.map((source) => sources.get(source) ?? source),
  }));
}
