/** A plan's autoscaled pools and its repair: the join loop, the autoscaler, and their steps between the rolling update and the retiring. */
import * as hcloud from "@pulumi/hcloud";
import * as pulumi from "@pulumi/pulumi";
import { type CloudAccess, createAutoscaler, createCloudAccess } from "../addons/autoscaler";
import type { InCluster } from "../addons/installer";
import { describeGroup, type GroupDescription } from "../autoscale/groups";
import { ENABLE_LOOP, PUBLISH, UPDATE_GROUPS } from "../autoscale/steps";
import { DEFAULT_CLOUD_ENDPOINT } from "../cloud/api";
import { createCleanUp } from "../cloud/at-deletion";
import { userData } from "../cloud/first-contact";
import type { PrivateNetwork } from "../cloud/network";
import { stepName } from "../host/definition";
import { deriveFirstContactKey, deriveJoinKey, revokedClientKeys } from "../host/keys";
import { createStep, type Step, type StepArgs } from "../host/step";
import type { K3sControlPlane } from "../k3s/control-plane";
import { readContext } from "../k3s/kubeconfig";
import type { K3sNode } from "../k3s/types";
import type { Autoscaling, Rolled } from "../k3s/autoscaling";
import { nodeConfigOf } from "../plan/addons/autoscaler-config";
import { IpFamily } from "../plan/base/families";
import { CLUSTER_LABEL, GROUP_LABEL } from "../plan/base/labels";
import { apiUrl, MESH_INTERFACE, MESH_PORT, PEER_LIST_PORT, PRIVATE_INTERFACE } from "../plan/base/ports";
import { entry, mapValues } from "../plan/base/values";
import { hubGeneration } from "../plan/k3s/backups";
import { filesFor } from "../plan/k3s/files";
import { Role } from "../plan/nodes/pools";
import { planPrefetch } from "../plan/nodes/prefetch";
import { swapFiles } from "../plan/nodes/swap";
import { planUpdate } from "../plan/nodes/repair";
import { passed, withoutDependencies } from "../pulumi/ordering";
import type { ClusterFile } from "./args";
import type { CloudWorkers } from "./cloud";
import { type Fabric, firstStepOf } from "./network";
import { type Context, sshFromControlPlanes } from "./servers";

/** The layers before. */
export interface Layers {
  network?: PrivateNetwork;
  /** Absent if the cluster has no Cloud pool. */
  cloud?: CloudWorkers;
  fabric: Fabric;
  files: Record<string, ClusterFile>;
  controlPlane: K3sControlPlane;
  controlPlanes: Record<string, K3sNode>;
  inCluster: InCluster;
  /** What servers without a public address need before they are bought. */
  egress: pulumi.Resource[];
}

type Groups = Record<string, GroupDescription>;

/** Waits for a step, and does not depend on it: it depends on every worker, and a targeted destroy of one must not spread. */
function onceRun(step: Step): pulumi.Output<pulumi.Resource[]> {
  return passed(withoutDependencies(step.stdout));
}

/**
 * Lets the control planes make first contact. It is a firewall of its own beside the workers', which has to exist before
 * any control plane does. It changes with the loop's settings, so that a control plane that leaves can work until then.
 */
function createJoinFirewall(
  { name, parent, plan, provider }: Context,
  { controlPlanes }: Layers,
  { step }: Rolled,
): pulumi.Resource {
  const cluster = plan.cluster.name;
  const ipv4 = plan.network.families.indexOf(IpFamily.Ipv4);
  // Those without a public address all leave from the gateway's.
  const own = Object.values(controlPlanes).filter(({ apiAddress }) => apiAddress === undefined);
  const shared = Object.values(controlPlanes).find(({ apiAddress }) => apiAddress !== undefined)?.apiAddress;
  const addresses = own.map(({ externalIps = [] }) =>
    pulumi.output(externalIps).apply((known) => known[ipv4] ?? ""),
  );
  const rule = sshFromControlPlanes(shared ? [...addresses, shared] : addresses);
  return new hcloud.Firewall(
    `${name}-join`,
    {
      name: `${cluster}-join`,
      labels: { [CLUSTER_LABEL]: cluster },
      rules: [{ direction: "in", ...rule }],
      applyTos: [{ labelSelector: `${CLUSTER_LABEL}=${cluster},${GROUP_LABEL}` }],
    },
    { parent, provider, dependsOn: onceRun(step) },
  );
}

function publishing(
  { plan, secret, clientKey }: Context,
  { network, controlPlanes }: Layers,
  { groups, access, rolled }: { groups: Groups; access: CloudAccess; rolled: Rolled },
): Pick<StepArgs<typeof PUBLISH>, "settings" | "input"> {
  const { spec, mtu } = plan;
  const { sshKeyGeneration, wireGuardKeyGeneration } = spec.maintenance;
  const { cluster, timeout, discardLocalVolumes, awaitReady, protect } = rolled.settings;
  const mesh = {
    ...{ interface: MESH_INTERFACE, port: MESH_PORT, rosterPort: PEER_LIST_PORT },
    ...{ cidrs: plan.network.nodeCidrs, mtu: mtu.node, generation: hubGeneration(spec.restore) },
    keyGeneration: wireGuardKeyGeneration || undefined,
  };
  return {
    settings: {
      ...{ cluster, timeout, discardLocalVolumes, awaitReady, protect },
      controlPlanes: Object.keys(controlPlanes).sort(),
      connectSeconds: spec.timeouts.connectSeconds,
      provisionSeconds: spec.autoscaler.provisionSeconds,
      repair: spec.repair?.enabled ? { afterSeconds: spec.repair.afterSeconds } : undefined,
      headStart: planPrefetch(plan),
      mesh: network ? undefined : mesh,
      groups: mapValues(groups, ({ settings }) => settings),
    },
    input: {
      cloud: {
        endpoint: access.endpoint.apply((given) => (given ?? DEFAULT_CLOUD_ENDPOINT).replace(/\/+$/, "")),
        tokenSecret: access.tokenSecret,
      },
      link: network && {
        ...{ interface: PRIVATE_INTERFACE, range: network.range, mtu: mtu.node, network: network.networkId },
        gateway: network.router,
      },
      privateKey: secret.apply((known) => deriveJoinKey(known).privateKey),
      clientKey:
        sshKeyGeneration === 0
          ? undefined
          : {
              accepted: clientKey.publicKey,
              revoked: secret.apply((known) => revokedClientKeys(known, sshKeyGeneration)),
            },
      servers: mapValues(controlPlanes, ({ nodeIps }) =>
        pulumi.output(nodeIps).apply(([address = ""]) => apiUrl(address)),
      ),
      // A path has the same content on all workers.
      files: pulumi
        .output(Object.values(groups).map(({ template }) => template.input.files))
        .apply((all) => Object.fromEntries(all.flatMap((files) => Object.entries(files)))),
      groups: mapValues(groups, ({ input }) => input),
      rolled: rolled.step.result().nonce,
    },
  };
}

function installAutoscaler(
  context: Context,
  { network, cloud, controlPlane, inCluster }: Layers,
  { groups, access, published }: { groups: Groups; access: CloudAccess; published: Step },
): pulumi.Resource | undefined {
  const { name, parent, plan, secret, provider: hcloudProvider } = context;
  const facts = plan.addOns.autoscaler.installation?.facts;
  if (facts === undefined || cloud === undefined) return undefined;
  const nodeConfigs = plan.autoscaled.map((pool) => {
    const known = pulumi.output({
      config: entry(groups, pool.group).template.config,
      userData: pulumi
        .all([secret, pool.pool.spec.publicNetwork ? undefined : network?.router])
        .apply(([text, router]) =>
          userData(deriveFirstContactKey(text, pool.group), {
            authorizedKey: deriveJoinKey(text).publicKey,
            router,
          }),
        ),
      placementGroupId: entry(cloud.groups, pool.group).placementGroup.id,
    });
    return [pool.group, known.apply((values) => nodeConfigOf(plan, pool, values))] as const;
  });
  const order = {
    ...{ facts, access, nodeConfigs: Object.fromEntries(nodeConfigs) },
    ...{ firewallId: cloud.firewall.id, sshKeyId: cloud.sshKey.id, networkId: network?.networkId },
  };
  // Pulumi deletes a group's servers only after the release that would buy them again has changed or gone.
  const dependsOn = onceRun(published).apply(() => Object.values(cloud.groups).map(({ servers }) => servers));
  const release = createAutoscaler({ name, parent, plan, inCluster, hcloudProvider }, order, dependsOn);

  // A destroy leaves the release to go with the control planes, and one on a Robot server may outlive the clean-up.
  const kubernetes = controlPlane.kubeconfig.apply((text) => readContext(text, plan.coordinator));
  const none = { token: pulumi.output(undefined), endpoint: pulumi.output(undefined) };
  return createCleanUp(`${name}-autoscaler-stop`, { action: "stop-autoscaler", kubernetes }, none, {
    parent,
    dependsOn: [release],
  });
}

function createSteps(
  context: Context,
  layers: Layers,
  rolled: Rolled,
): Step<typeof PUBLISH | typeof UPDATE_GROUPS> {
  const { name, parent, plan, secret, provider: hcloudProvider } = context;
  const { controlPlane, controlPlanes, fabric, files, inCluster } = layers;
  const { cluster } = controlPlane;
  const on = { node: plan.coordinator, host: cluster.coordinator };
  const keyGenerations = [
    plan.spec.maintenance.sshKeyGeneration,
    plan.spec.maintenance.wireGuardKeyGeneration,
  ];
  const groups = Object.fromEntries(
    plan.autoscaled.map((pool) => {
      const { setup } = firstStepOf(plan, pool.template);
      const own = { ...filesFor(Role.Worker, files), ...swapFiles(pool.pool.spec.swap) };
      const node = { setup, files: own, networkUnit: fabric.unit, keyGenerations };
      return [pool.group, describeGroup(pool, node, cluster, secret)];
    }),
  );
  const access = createCloudAccess({ name, parent, plan, inCluster, hcloudProvider });
  const loops = Object.entries(controlPlanes).map(([node, { host }]) =>
    createStep(
      `${rolled.name}-${stepName(ENABLE_LOOP, node)}`,
      ENABLE_LOOP,
      { node, host, settings: {}, input: {} },
      { parent: rolled.parent, dependsOn: [entry(cluster.joined, node).step] },
    ),
  );
  const firewall = plan.autoscaled.some(({ pool }) => pool.spec.publicNetwork)
    ? [createJoinFirewall(context, layers, rolled)]
    : [];
  const published = createStep(
    `${rolled.name}-${stepName(PUBLISH)}`,
    PUBLISH,
    // The rolling update may have left the coordinator rebooting.
    {
      ...on,
      ...publishing(context, layers, { groups, access, rolled }),
      patienceSeconds: rolled.settings.bootSeconds,
    },
    {
      parent: rolled.parent,
      dependsOn: [
        rolled.step,
        ...layers.egress,
        ...loops,
        ...firewall,
        ...(access.own ? [access.own.secret] : []),
      ],
    },
  );
  const autoscaler = installAutoscaler(context, layers, { groups, access, published });
  if (autoscaler === undefined) return published;
  return createStep(
    `${rolled.name}-${stepName(UPDATE_GROUPS)}`,
    UPDATE_GROUPS,
    {
      ...on,
      settings: { ...rolled.settings, groups: Object.keys(groups) },
      input: { nodes: rolled.nodes, published: published.result().nonce },
    },
    { parent: rolled.parent, dependsOn: [published, autoscaler] },
  );
}

/** `undefined` if the plan has neither an autoscaled pool nor repair. */
export function autoscalingOf(context: Context, layers: Layers): Autoscaling | undefined {
  const update = planUpdate(context.plan);
  const groups = context.plan.autoscaled.map(({ group }) => group).sort();
  return update && { update, groups, createSteps: (rolled) => createSteps(context, layers, rolled) };
}
