/** A plan's floating IPs: at Hetzner, on every node of their pools, and assigned to one of those. */
import * as hcloud from "@pulumi/hcloud";
import * as pulumi from "@pulumi/pulumi";
import { CONFIGURE_FLOATING_IPS } from "../floating/steps";
import { hostAfter } from "../host/host";
import { createStep } from "../host/step";
import { CLUSTER_LABEL } from "../plan/base/labels";
import { entry, mapValues } from "../plan/base/values";
import { floatingIpsOf, holderOf } from "../plan/network/floating-ips";
import type { Fabric } from "./network";
import type { Context } from "./servers";

/** By their names in the spec. */
export type FloatingIps = Record<string, { id: pulumi.Output<string>; address: pulumi.Output<string> }>;

export function createFloatingIps({ name, parent, plan, provider, checked }: Context): FloatingIps {
  const prefix = plan.cluster.name;
  return mapValues(plan.spec.floatingIps, ({ family, location }, key) => {
    const { id, ipAddress } = new hcloud.FloatingIp(
      `${name}-floating-ip-${key}`,
      { name: `${prefix}-${key}`, type: family, homeLocation: location, labels: { [CLUSTER_LABEL]: prefix } },
      // The successor's name is taken, so a changed location or family fails and loses no address.
      { parent, provider, dependsOn: checked, deleteBeforeReplace: false },
    );
    // In IPv6, Hetzner gives the start of a /64.
    return { id, address: ipAddress.apply((address) => address.replace(/::$/, "::1")) };
  });
}

/** Returns the members with hosts whose later steps wait for their addresses. */
export function configureFloatingIps(
  { name, parent, plan }: Context,
  members: Fabric["members"],
  ips: FloatingIps,
): Fabric["members"] {
  const configured = plan.pools.flatMap((pool) => {
    const keys = floatingIpsOf(plan.spec, pool.name);
    const addresses = Object.fromEntries(keys.map((key) => [key, entry(ips, key).address]));
    return (keys.length > 0 ? pool.nodes : []).map(({ name: node }) => {
      const member = entry(members, node);
      const step = createStep(
        `${name}-floating-ips-${node}`,
        CONFIGURE_FLOATING_IPS,
        { node, host: member.host, settings: { addresses }, input: {} },
        { parent },
      );
      return [node, { ...member, host: hostAfter(member.host, [step]) }] as const;
    });
  });
  return { ...members, ...Object.fromEntries(configured) };
}

/** Each moves once its new node has joined. `joins` are by node name. */
export function assignFloatingIps(
  { name, parent, plan, provider }: Context,
  { members, ips }: { members: Fabric["members"]; ips: FloatingIps },
  joins: Record<string, pulumi.Resource>,
): pulumi.Resource[] {
  return Object.entries(plan.spec.floatingIps).reduce<pulumi.Resource[]>((earlier, [key, spec]) => {
    const holder = holderOf(plan.pools, spec);
    const assignment = new hcloud.FloatingIpAssignment(
      `${name}-floating-ip-${key}`,
      {
        floatingIpId: entry(ips, key).id.apply(Number),
        serverId: pulumi.output(entry(members, holder).host.id).apply(Number),
      },
      // One at a time: the provider does not try again if another action has locked the server.
      { parent, provider, dependsOn: [entry(joins, holder), ...earlier.slice(-1)] },
    );
    return [...earlier, assignment];
  }, []);
}
