/** A plan's Cloud servers, with their SSH key and firewalls. */
import * as hcloud from "@pulumi/hcloud";
import * as pulumi from "@pulumi/pulumi";
import { givenCredentials } from "../cloud/credentials";
import { macAddressOf, onceRead } from "../cloud/half-made";
import type { PrivateNetwork } from "../cloud/network";
import { createNodeGroup, type NodeGroupResources } from "../cloud/node-group";
import { CloudPool, type LentAddress } from "../cloud/pool";
import { planPrefetch } from "../plan/nodes/prefetch";
import { CLUSTER_LABEL, POOL_LABEL, ROLE_LABEL } from "../plan/base/labels";
import { cloudProviderId } from "../plan/nodes/nodes";
import { Role } from "../plan/nodes/pools";
import { claimsOf } from "../plan/network/public-addresses";
import { reachOf } from "../plan/network/reach";
import { entry } from "../plan/base/values";
import { entranceAddress } from "../plan/network/peers";
import { sshKeyName } from "../plan/live/names";
import { after } from "../pulumi/ordering";
import { withCurrentKey } from "./client-key";
import type { Jump } from "./jump";
import { paceServers } from "./pacing";
import { type Context, type NodeServer, type Rule, type Senders, withAddresses } from "./servers";

const ROLE_NAMES: Record<Role, string> = { controlPlane: "control-planes", worker: "workers" };

/** What the servers of autoscaled pools are ordered with. */
export interface CloudWorkers {
  sshKey: hcloud.SshKey;
  firewall: hcloud.Firewall;
  /** By name. */
  groups: Record<string, NodeGroupResources>;
}

/** Deleting one of these first would make Pulumi delete the servers that name it, whatever they ignore. */
function sharedOptions({ parent, provider, checked }: Context): pulumi.CustomResourceOptions {
  return { parent, provider, dependsOn: checked, deleteBeforeReplace: false };
}

export function createSshKey(context: Context): hcloud.SshKey | undefined {
  const { name, plan, clientKey } = context;
  if (plan.pools.length === 0 && plan.gateway === undefined) return undefined;
  const cluster = plan.cluster.name;
  const generation = plan.spec.maintenance.sshKeyGeneration;
  return new hcloud.SshKey(
    sshKeyName(`${name}-ssh-key`, generation),
    {
      name: sshKeyName(cluster, generation),
      publicKey: pulumi.unsecret(clientKey.publicKey),
      labels: { [CLUSTER_LABEL]: cluster },
    },
    sharedOptions(context),
  );
}

/** What is made before the servers. */
export interface Groundwork {
  network?: PrivateNetwork;
  sshKey?: hcloud.SshKey;
  senders: Senders;
  jump: Jump;
  publicAddresses: Record<string, hcloud.PrimaryIp>;
  outlasting: pulumi.Resource;
}

/** Returns them by node name. A destroy deletes the autoscaled ones after them, and then `outlasting`. */
export function createCloudServers(
  context: Context,
  { network, sshKey, senders, jump, publicAddresses, outlasting }: Groundwork,
): { servers: Record<string, NodeServer>; workers?: CloudWorkers } {
  const { name, plan, parent, provider, checked: dependsOn, clientKey } = context;
  if (plan.pools.length === 0 || sshKey === undefined) return { servers: {} };
  const prefix = plan.cluster.name;
  const labels = { [CLUSTER_LABEL]: prefix };
  const opts = sharedOptions(context);
  const firewall = (role: Role): hcloud.Firewall => {
    const planned = withAddresses(plan.firewalls[role], senders);
    const inbound = (list: Rule[]): (Rule & { direction: string })[] =>
      list.map((rule) => ({ direction: "in", ...rule }));
    const rules = jump.cloudRules
      ? jump.cloudRules.apply((more) => inbound([...planned, ...more]))
      : inbound(planned);
    return new hcloud.Firewall(
      `${name}-${ROLE_NAMES[role]}`,
      { name: `${prefix}-${ROLE_NAMES[role]}`, rules, labels },
      opts,
    );
  };
  const firewalls = { controlPlane: firewall(Role.ControlPlane), worker: firewall(Role.Worker) };
  // One group for all pools of control planes: two in one location must not share a machine either.
  const spread = new hcloud.PlacementGroup(
    `${name}-${ROLE_NAMES.controlPlane}`,
    { name: `${prefix}-${ROLE_NAMES.controlPlane}`, type: "spread", labels },
    opts,
  );
  const controlPlanes = plan.nodes.filter((node) => node.role === Role.ControlPlane).length;

  const credentials = givenCredentials(parent, provider);
  const uses = [sshKey, firewalls.worker, outlasting];
  const groups = Object.fromEntries(
    plan.autoscaled.map(({ pool, group }) => [
      group,
      createNodeGroup(`${name}-${pool.id}`, { cluster: prefix, group, credentials, uses }, opts),
    ]),
  );
  // The autoscaler runs on the control planes, and would buy its servers again.
  const earlier = (role: Role): pulumi.Resource[] => [
    outlasting,
    ...(role === Role.ControlPlane ? Object.values(groups).map(({ servers }) => servers) : []),
  ];

  const turnOf = paceServers(context);
  const fixed = plan.pools.filter(({ slots }) => slots.length === 0);
  const servers = fixed.flatMap((planned) => {
    const { id, name: poolName, role, spec, nodes } = planned;
    const lent = claimsOf([planned]).flatMap(({ node, address }): [string, LentAddress][] =>
      address === undefined ? [] : [[node, { name: address, id: entry(publicAddresses, address).id }]],
    );
    const { serverType, location, publicNetwork } = spec;
    const reach = reachOf({ kind: "cloud", publicNetwork }, plan.spec, plan.network);
    const addresses = Object.fromEntries(nodes.map((node) => [node.name, node.ipv4]));
    const pool = new CloudPool(
      `${name}-${id}`,
      {
        namePrefix: `${prefix}-${id}`,
        numbers: nodes.map((node) => node.number),
        serverType,
        location,
        image: spec.image,
        labels: { ...labels, [POOL_LABEL]: poolName, [ROLE_LABEL]: role },
        firewallIds: reach.firewall === "cloud" ? [firewalls[role].id] : [],
        network: network && {
          subnetId: network.serverSubnetId,
          addresses,
          router: reach.egress === "gateway" ? network.router : undefined,
        },
        publicAddresses: Object.fromEntries(lent),
        headStart: planPrefetch(plan, planned),
        sshKeyId: sshKey.id,
        privateKey: clientKey.privateKey,
        secret: context.secret,
        bastion: jump.bastionOf(reach),
        ownBastion: jump.self,
        spread: spec.spread,
        placementGroupId: role === Role.ControlPlane && spec.spread ? spread.id : undefined,
        // With fewer than three, etcd does not survive the loss of one.
        replaceable: role === Role.Worker || controlPlanes >= 3,
        protect: role === Role.ControlPlane && plan.spec.protectControlPlanes,
        connectSeconds: plan.spec.timeouts.connectSeconds,
        checkCatalogue: false,
        turnOf,
      },
      { parent, providers: [provider], dependsOn: dependsOn.apply(() => earlier(role)) },
    );
    return Object.entries(pool.hosts).map(([node, host]): [string, NodeServer] => {
      const server = entry(pool.servers, node);
      const mac = network && macAddressOf(server, node);
      const externalIps = reach.publicFamilies.map((family) => onceRead(server[`${family}Address`]));
      return [
        node,
        {
          // The jump host cannot be reached through itself before it accepts the key.
          host: withCurrentKey(
            context,
            node,
            host,
            node === jump.self
              ? { ...host, address: after(entranceAddress(plan), [server]), bastion: undefined }
              : host,
          ),
          externalIps,
          publicIpv4: publicNetwork ? onceRead(server.ipv4Address) : undefined,
          providerId: server.id.apply(cloudProviderId),
          serverType,
          location,
          labels: {},
          mac,
        },
      ];
    });
  });
  return { servers: Object.fromEntries(servers), workers: { sshKey, firewall: firewalls.worker, groups } };
}
