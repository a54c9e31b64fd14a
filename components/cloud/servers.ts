/** A plan's part at Hetzner Cloud: the SSH key, the firewalls and the pools. */
import * as hcloud from "@pulumi/hcloud";
import * as pulumi from "@pulumi/pulumi";
import type { Bastion, Host } from "../host/host";
import type { KeyPair } from "../host/keys";
import { passed } from "../host/ordering";
import { checkSurvivors } from "../plan/catalogue";
import { CLUSTER_LABEL, POOL_LABEL, ROLE_LABEL } from "../plan/labels";
import type { Plan } from "../plan/plan";
import { DEFAULT_IMAGE, Role } from "../plan/pools";
import { checkCatalogue } from "./catalogue";
import { CloudPool } from "./pool";

export interface CloudServersArgs {
  plan: Plan;
  secret: pulumi.Output<string>;
  clientKey: pulumi.Output<KeyPair>;
  bastion?: Bastion;
  provider: hcloud.Provider;
  /** Nothing is created or changed unless it passes. */
  precondition: pulumi.Output<unknown>;
}

const ROLE_NAMES: Record<Role, string> = { controlPlane: "control-planes", worker: "workers" };

function checkWithHetzner(
  { plan, provider }: CloudServersArgs,
  parent: pulumi.Resource,
): pulumi.Output<void> {
  return checkCatalogue(
    {
      selector: `${CLUSTER_LABEL}=${plan.cluster.name}`,
      orders: plan.pools.map(({ path, spec, nodes }) => ({
        ...spec,
        path,
        image: spec.image ?? DEFAULT_IMAGE,
        serverNames: nodes.map((node) => node.name),
      })),
      checkLive: (servers) => {
        const controlPlanes = servers.filter((server) => server.labels[ROLE_LABEL] === Role.ControlPlane);
        return checkSurvivors(
          controlPlanes.map((server) => server.name),
          plan.nodes,
        );
      },
    },
    parent,
    provider,
  );
}

/** Returns the hosts by node name. */
export function createCloudServers(
  name: string,
  args: CloudServersArgs,
  parent: pulumi.Resource,
): Record<string, Host> {
  const { plan, provider } = args;
  const prefix = plan.cluster.name;
  const labels = { [CLUSTER_LABEL]: prefix };
  const dependsOn = passed(pulumi.all([args.precondition, checkWithHetzner(args, parent)]));
  // Deleting one of these first would make Pulumi delete the servers that name it, whatever they ignore.
  const opts = { parent, provider, dependsOn, deleteBeforeReplace: false };

  const publicKey = pulumi.unsecret(args.clientKey.publicKey);
  const sshKey = new hcloud.SshKey(`${name}-ssh-key`, { name: prefix, publicKey, labels }, opts);
  const firewall = (role: Role): hcloud.Firewall => {
    const rules = plan.firewalls[role].map((rule) => ({ direction: "in", ...rule }));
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

  const pools = plan.pools.map(
    ({ id, name: poolName, role, spec, nodes }) =>
      new CloudPool(
        `${name}-${id}`,
        {
          namePrefix: `${prefix}-${id}`,
          numbers: nodes.map((node) => node.number),
          serverType: spec.serverType,
          location: spec.location,
          image: spec.image,
          labels: { ...labels, [POOL_LABEL]: poolName, [ROLE_LABEL]: role },
          firewallIds: [firewalls[role].id],
          sshKeyId: sshKey.id,
          privateKey: args.clientKey.privateKey,
          secret: args.secret,
          bastion: args.bastion,
          spread: spec.spread,
          placementGroupId: role === Role.ControlPlane && spec.spread ? spread.id : undefined,
          // With fewer than three, etcd does not survive the loss of one.
          replaceable: role === Role.Worker || controlPlanes >= 3,
          connectSeconds: plan.spec.timeouts.connectSeconds,
          checkCatalogue: false,
        },
        { parent, providers: [provider], dependsOn },
      ),
  );
  return Object.fromEntries(pools.flatMap((pool) => Object.entries(pool.hosts)));
}
