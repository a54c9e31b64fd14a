import { Provider } from "@pulumi/kubernetes/provider";
import * as pulumi from "@pulumi/pulumi";
import { HetznerCcm } from "./addons/ccm";
import { cloudProvider } from "./cloud/credentials";
import { createCloudServers } from "./cloud/servers";
import type { ClusterArgs } from "./cluster-args";
import { checkUnchanged, createSecret } from "./cluster-identity";
import type { Bastion, Host } from "./host/host";
import { deriveClientKey, deriveToken } from "./host/keys";
import { after } from "./host/ordering";
import { refusing, warn } from "./host/refusal";
import { K3sControlPlane } from "./k3s/control-plane";
import type { K3sNode } from "./k3s/types";
import { K3sWorkers } from "./k3s/workers";
import { WireGuardMesh } from "./mesh/mesh";
import { cloudProviderId } from "./plan/nodes";
import { type Plan, planCluster } from "./plan/plan";
import { defaultClusterName, Role } from "./plan/pools";
import { entry } from "./plan/values";

export interface ClusterNode {
  name: string;
  role: Role;
  pool: string;
  serverType: string;
  location: string;
  internalIps: string[];
  externalIps: string[];
  providerId: string;
}

export interface SshAccess {
  user: string;
  /** Secret. In the OpenSSH format. */
  privateKey: pulumi.Output<string>;
  /** The nodes' host keys, as a known_hosts file. */
  knownHosts: pulumi.Output<string>;
}

/** A k3s cluster on Hetzner. It wires the layers together, each to the outputs of the one before. */
export class Cluster extends pulumi.ComponentResource {
  /** Secret. It has a context for each control plane. */
  readonly kubeconfig: pulumi.Output<string>;
  /** For resources in the cluster. A new API address replaces none of them. */
  readonly provider: Provider;
  /** For a Kubernetes provider of your own, to the same end. It is known in a preview. */
  readonly clusterIdentifier: string;
  /** For `deletedWith` on resources in the cluster, so that `destroy` needs no working API. */
  readonly founding: pulumi.Resource;
  /** Available once every node has joined. */
  readonly nodes: pulumi.Output<ClusterNode[]>;
  readonly ssh: SshAccess;
  /** Secret. The tokens and SSH keys are derived from it. */
  readonly secret: pulumi.Output<string>;

  constructor(name: string, args: ClusterArgs, opts?: pulumi.ComponentResourceOptions) {
    const plan = refusing(() => planCluster(args, defaultClusterName(name, pulumi.getStack())));
    super("hetzner-k3s:index:Cluster", name, {}, opts);
    warn(plan.warnings, this);

    const secret = createSecret(name, args.secret, this);
    const clientKey = secret.apply(deriveClientKey);
    const provider = cloudProvider(name, args.hcloudToken, this);
    const precondition = checkUnchanged(name, plan, secret, this);
    const bastion = plan.spec.ssh.bastion as Bastion | undefined;
    const hosts = createCloudServers(
      name,
      { plan, secret, clientKey, bastion, provider, precondition },
      this,
    );
    const mesh = createMesh(name, plan, hosts, this);

    const controlPlane = createControlPlane(
      name,
      plan,
      k3sNodes(plan, Role.ControlPlane, hosts, mesh),
      secret,
      this,
    );
    this.kubeconfig = controlPlane.kubeconfig;
    this.clusterIdentifier = controlPlane.clusterIdentifier;
    this.founding = controlPlane.founding;
    this.provider = new Provider(
      `${name}-kubernetes`,
      { kubeconfig: this.kubeconfig, clusterIdentifier: this.clusterIdentifier },
      { parent: this },
    );
    const addOns = createAddOns(name, plan, args, provider, this);

    const workers = new K3sWorkers(
      `${name}-workers`,
      { cluster: controlPlane.cluster, nodes: k3sNodes(plan, Role.Worker, hosts, mesh), joinAfter: addOns },
      { parent: this, protect: opts?.protect },
    );
    // A departing node needs the mesh until it has been drained.
    mesh.pruneAfter([workers.retirement]);

    this.nodes = after(describeNodes(plan, hosts), [workers.retirement]);
    this.ssh = { user: "root", privateKey: clientKey.privateKey, knownHosts: knownHosts(hosts) };
    this.secret = secret;
    this.registerOutputs({ clusterIdentifier: this.clusterIdentifier });
  }
}

function createMesh(
  name: string,
  { nodes, spec, coordinator, mtu }: Plan,
  hosts: Record<string, Host>,
  parent: Cluster,
): WireGuardMesh {
  const setup = { authorizedKeys: spec.ssh.authorizedKeys };
  return new WireGuardMesh(
    `${name}-mesh`,
    {
      hosts: Object.fromEntries(
        nodes.map((node) => [
          node.name,
          { host: entry(hosts, node.name), addresses: [...node.nodeIps], setup },
        ]),
      ),
      cidrs: spec.network.nodeCidrs,
      hubs: nodes.filter((node) => node.role === Role.ControlPlane).map((node) => node.name),
      coordinator,
      mtu: mtu.node,
      deferPrune: true,
    },
    { parent },
  );
}

function k3sNodes(
  plan: Plan,
  role: Role,
  hosts: Record<string, Host>,
  mesh: WireGuardMesh,
): Record<string, K3sNode> {
  const nodes = plan.nodes
    .filter((node) => node.role === role)
    .map(({ name, labels, taints, overrides }): [string, K3sNode] => {
      const { id, address } = entry(hosts, name);
      const { host, addresses } = entry(mesh.members, name);
      const network = {
        nodeIps: addresses,
        externalIps: [address],
        interface: mesh.interface,
        networkUnit: mesh.unit,
      };
      return [
        name,
        {
          host,
          ...network,
          providerId: pulumi.output(id).apply(cloudProviderId),
          labels,
          taints: [...taints],
          config: overrides,
        },
      ];
    });
  return Object.fromEntries(nodes);
}

function createControlPlane(
  name: string,
  plan: Plan,
  nodes: Record<string, K3sNode>,
  secret: pulumi.Output<string>,
  parent: Cluster,
): K3sControlPlane {
  const { k3s, network, api, timeouts } = plan.spec;
  return new K3sControlPlane(
    `${name}-control-plane`,
    {
      clusterName: plan.cluster.name,
      nodes,
      coordinator: plan.coordinator,
      version: k3s.version,
      mirror: k3s.mirror,
      sha256: k3s.sha256,
      token: secret.apply((known) => deriveToken(known, "server")),
      agentToken: secret.apply((known) => deriveToken(known, "agent")),
      podCidrs: network.podCidrs,
      serviceCidrs: network.serviceCidrs,
      serviceLb: plan.cluster.serviceLb,
      apiHostname: api.hostname,
      proxyUrl: api.proxyUrl,
      timeouts,
    },
    { parent },
  );
}

/** Returns what the workers wait for. */
function createAddOns(
  name: string,
  { ccm, spec }: Plan,
  args: ClusterArgs,
  hcloud: pulumi.ProviderResource,
  cluster: Cluster,
): pulumi.Resource[] {
  if (ccm === undefined) return [];
  const existingSecret = args.ccm?.existingSecret ?? undefined;
  const { release } = new HetznerCcm(
    `${name}-ccm`,
    {
      provider: cluster.provider,
      deletedWith: cluster.founding,
      version: spec.ccm.version,
      repository: spec.ccm.repository,
      values: spec.ccm.values,
      existingSecret,
      token: args.ccm?.token ?? undefined,
      addressOwner: ccm.addressOwner,
      ipFamilies: [...ccm.ipFamilies],
      manageLoadBalancers: ccm.manageLoadBalancers,
      nodeSelector: ccm.nodeSelector,
      tolerations: ccm.tolerations.map(({ key, effect }) => `${key}:${effect}`),
    },
    // Without a token of its own, the CCM takes that of the hcloud provider which it inherits.
    { parent: cluster, providers: [hcloud] },
  );
  return [release];
}

function describeNodes(plan: Plan, hosts: Record<string, Host>): pulumi.Output<ClusterNode[]> {
  return pulumi.all(
    plan.nodes.map(({ name, role, pool, nodeIps }) => {
      const { id, address } = entry(hosts, name);
      return pulumi.all([id, address]).apply(([serverId, publicIp]): ClusterNode => {
        const { serverType, location } = pool.spec;
        return {
          name,
          role,
          pool: pool.name,
          serverType,
          location,
          internalIps: [...nodeIps],
          externalIps: [publicIp],
          providerId: cloudProviderId(serverId),
        };
      });
    }),
  );
}

function knownHosts(hosts: Record<string, Host>): pulumi.Output<string> {
  return pulumi.concat(
    ...Object.values(hosts).map(({ address, hostKey }) => pulumi.interpolate`${address} ${hostKey}\n`),
  );
}
