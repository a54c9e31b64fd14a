import { Provider } from "@pulumi/kubernetes/provider";
import * as pulumi from "@pulumi/pulumi";
import type { InCluster } from "../addons/installer";
import { cloudProvider } from "../cloud/credentials";
import { FEW_SERVERS } from "../cloud/pacing";
import { hasReadOnlyToken } from "../cloud/read-only";
import type { ClusterArgs } from "./args";
import { deriveClientKey } from "../host/keys";
import { after, passed, protectIf } from "../pulumi/ordering";
import { refusing, warn } from "../pulumi/refusal";
import { K3sWorkers } from "../k3s/workers";
import { controlPlanesOf } from "../plan/k3s/completion";
import { usesInternalApi } from "../plan/network/reach";
import { type Plan, planCluster } from "../plan/plan";
import { defaultClusterName, Role } from "../plan/nodes/pools";
import { topologyOf } from "../plan/report/topology";
import { entry, mapValues } from "../plan/base/values";
import { type ClusterPeer, describePeers, knownHosts } from "./access";
import { createAddOns } from "./add-ons";
import { autoscalingOf } from "./autoscaling";
import { checkBeforeBuying } from "./checks";
import { revokeEarlierKeys } from "./client-key";
import { nodeFiles } from "./files";
import { assignFloatingIps } from "./floating-ips";
import { handOver, holdingBack } from "./hand-over";
import { checkUnchanged, createSecret } from "./identity";
import { forCommandLine } from "./inventory";
import { createControlPlane, k3sNodes } from "./k3s";
import { createMarking } from "./leftovers";
import { createApiLoadBalancer } from "./load-balancers";
import { warnIfShutOut } from "./lock-out";
import { createMachines } from "./machines";
import { createManifests } from "./manifests";
import type { Fabric } from "./network";
import type { Context, NodeServer } from "./servers";
import { createUsers } from "./users";
import { passphraseOf } from "./volumes";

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
  /** The host keys of the nodes and the gateway, as a known_hosts file. */
  knownHosts: pulumi.Output<string>;
}

export interface ClusterLoadBalancer {
  ipv4: pulumi.Output<string>;
  ipv6: pulumi.Output<string>;
  /** For the one Service of type LoadBalancer that is to use it. */
  annotations: pulumi.Output<Record<string, string>>;
}

/** Pulumi's analyser makes an output of every field, private ones too, and cannot describe these. */
const resourcesOf = new WeakMap<Cluster, InCluster>();

/** A k3s cluster on Hetzner. It wires the layers together, each to the outputs of the one before. */
export class Cluster extends pulumi.ComponentResource {
  /** Secret, and valid for a year. It has a context for each control plane. The current one is `api.hostname`, else the API's load balancer, else the coordinator. */
  readonly kubeconfig: pulumi.Output<string>;
  /** Give it to a Kubernetes provider of your own, or a new API address makes Pulumi replace everything in the cluster. It is known in a preview. */
  readonly clusterIdentifier: string;
  /** Available once every node has joined. Those of autoscaled pools are not among them. */
  readonly nodes: pulumi.Output<ClusterNode[]>;
  /** By their names in the spec. */
  readonly loadBalancers: Record<string, ClusterLoadBalancer>;
  /** By their names in the spec. */
  readonly publicAddresses: Record<string, pulumi.Output<string>>;
  /** By their names in the spec. */
  readonly floatingIps: Record<string, pulumi.Output<string>>;
  /** Secret. It unlocks the pools' encrypted volumes, if there are any. Keep a copy for those that outlive the stack. */
  readonly volumePassphrase?: pulumi.Output<string>;
  /** Of the private network, if there is one. */
  readonly networkId?: pulumi.Output<string>;
  /** The gateway's public address, from which nodes without one of their own reach the internet. It outlives the gateway's server. */
  readonly egressAddress?: pulumi.Output<string>;
  /** By their names in `access.peers`. */
  readonly peers: Record<string, ClusterPeer>;
  /** Secret. With peers: a kubeconfig that works through their tunnel. Once `access.api` is closed, `kubeconfig` is the same. */
  readonly peerKubeconfig?: pulumi.Output<string>;
  /** Secret. By their names in `access.users`. */
  readonly userKubeconfigs: Record<string, pulumi.Output<string>>;
  /** With `api.oidc`: a kubeconfig for kubelogin. It holds no secret. */
  readonly oidcKubeconfig?: pulumi.Output<string>;
  readonly ssh: SshAccess;
  /** Secret. The tokens and SSH keys are derived from it. */
  readonly secret: pulumi.Output<string>;

  constructor(name: string, args: ClusterArgs, opts?: pulumi.ComponentResourceOptions) {
    const defaultName = defaultClusterName(name, pulumi.getStack());
    const plan = refusing(() => planCluster(args, defaultName));
    // For its refusal, which must come before any resource.
    hasReadOnlyToken();
    super("hetzner-k3s:index:Cluster", name, {}, holdingBack(opts));
    handOver(this, args, defaultName);
    warn(plan.warnings, this);
    const context = createContext(name, plan, args, this);

    const machines = createMachines(context);
    const { servers, network, balancers, fabric, floatingIps, egressAddress } = machines;
    warnIfShutOut(context, machines);

    const files = nodeFiles(plan, balancers);
    const apiAddress = createApiLoadBalancer(context, network, fabric);
    const controlPlanes = k3sNodes(machines, Role.ControlPlane, files);
    const controlPlane = createControlPlane(context, controlPlanes, apiAddress);
    const { internalKubeconfig, clusterIdentifier, founding } = controlPlane;
    const reaches = controlPlanesOf(plan.nodes).map(({ group }) => group.reach);
    const kubeconfig = usesInternalApi(plan.spec, reaches) ? internalKubeconfig : controlPlane.kubeconfig;
    // Straight to the coordinator: a DNS name may point nowhere yet, and a load balancer still be checking.
    const provider = new Provider(
      `${name}-kubernetes`,
      { kubeconfig, clusterIdentifier, context: plan.coordinator },
      { parent: this },
    );
    const inCluster = { provider, deletedWith: founding };
    resourcesOf.set(this, inCluster);
    const joinAfter = createAddOns(context, inCluster, network, fabric);

    const layers = { ...machines, files, controlPlane, controlPlanes, inCluster };
    const workers = {
      cluster: { ...controlPlane.cluster, autoscaling: autoscalingOf(context, layers) },
      nodes: k3sNodes(machines, Role.Worker, files),
      joinAfter,
      beforeRetiring: (joins: Record<string, pulumi.Resource>): pulumi.Resource[] =>
        assignFloatingIps(context, { members: fabric.members, ips: floatingIps }, joins),
      topology: topologyOf(plan),
    };
    const { retirement, nodeNames } = new K3sWorkers(`${name}-workers`, workers, {
      parent: this,
    });
    fabric.finishAfter?.(retirement);
    revokeEarlierKeys(context, machines, retirement);
    createManifests(context, controlPlane, retirement);
    createMarking(context, kubeconfig, servers, retirement);

    const people = createUsers(context, controlPlane, kubeconfig);
    this.kubeconfig = kubeconfig;
    this.userKubeconfigs = people.userKubeconfigs;
    this.oidcKubeconfig = people.oidcKubeconfig;
    this.clusterIdentifier = clusterIdentifier;
    this.nodes = after(
      nodeNames.apply(() => describeNodes(plan, servers, fabric)),
      [retirement],
    );
    this.loadBalancers = mapValues(balancers, ({ ipv4, ipv6, annotations }) => ({ ipv4, ipv6, annotations }));
    this.publicAddresses = mapValues(machines.addresses, ({ ipAddress }) => ipAddress);
    this.floatingIps = mapValues(floatingIps, ({ address }) => address);
    this.volumePassphrase = passphraseOf(context, plan.pools);
    this.networkId = network?.networkId;
    this.egressAddress = egressAddress;
    this.peers = describePeers(machines);
    this.peerKubeconfig = plan.peers.length > 0 ? internalKubeconfig : undefined;
    this.ssh = { user: "root", privateKey: context.clientKey.privateKey, knownHosts: knownHosts(machines) };
    this.secret = context.secret;
    this.registerOutputs({ clusterIdentifier, ...forCommandLine(context) });
  }

  /** For resources in the cluster. It talks to the coordinator, and a new API address replaces none of them. */
  get provider(): Provider {
    return (resourcesOf.get(this) as InCluster).provider;
  }

  /** For `deletedWith` on resources in the cluster, so that `destroy` needs no working API. */
  get founding(): pulumi.Resource {
    return (resourcesOf.get(this) as InCluster).deletedWith;
  }
}

function createContext(name: string, plan: Plan, args: ClusterArgs, parent: Cluster): Context {
  const secret = createSecret(name, args.secret, { parent, ...protectIf(plan.spec.protectControlPlanes) });
  const provider = cloudProvider(name, args.hcloudToken, parent, plan.nodes.length <= FEW_SERVERS);
  const clientKey = secret.apply((known) => deriveClientKey(known, plan.spec.maintenance.sshKeyGeneration));
  const unchanged = checkUnchanged(name, plan, secret, parent);
  const reported = checkBeforeBuying({ parent, plan, clientKey, provider }, unchanged);
  const checked = passed(pulumi.all([unchanged, reported]));
  const found = reported.catch(() => ({ narrowed: [], newServers: [] }));
  return {
    name,
    parent,
    plan,
    secret,
    clientKey,
    provider,
    checked,
    reported,
    narrowed: found.then(({ narrowed }) => narrowed),
    newServers: found.then(({ newServers }) => newServers),
  };
}

function describeNodes(
  { nodes }: Plan,
  servers: Record<string, NodeServer>,
  { members }: Fabric,
): pulumi.Output<ClusterNode[]> {
  return pulumi.output(
    nodes.map(({ name, role, group }) => {
      const { externalIps, serverType, location, providerId } = entry(servers, name);
      return {
        name,
        role,
        pool: group.name,
        serverType,
        location,
        internalIps: entry(members, name).addresses,
        externalIps,
        providerId,
      };
    }),
  );
}
