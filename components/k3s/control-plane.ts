import * as pulumi from "@pulumi/pulumi";
import { stepName } from "../host/definition";
import { coordinating, type Host } from "../host/host";
import { protectIf } from "../pulumi/ordering";
import { refusing, warn } from "../pulumi/refusal";
import { createStep, type Step } from "../host/step";
import type { AddressOwner } from "../plan/addons/ccm-values";
import type { IpFamily } from "../plan/base/families";
import type { Cni } from "../plan/k3s/config";
import { type K3sLayout, planK3s } from "../plan/k3s/layout";
import { Role } from "../plan/nodes/pools";
import { apiUrl } from "../plan/base/ports";
import { entry, mapValues } from "../plan/base/values";
import { assembleKubeconfig, internalKubeconfig } from "./admin";
import { checkExpiry } from "./kubeconfig";
import { admitStep, type SharedSettings, sharedSettingsOf } from "./admit";
import { createJoin, describeInstall, type Install, type Joined, restoreSetting } from "./node";
import type { Autoscaling } from "./autoscaling";
import { createRestore } from "./restore";
import { ADMIT, BOOTSTRAP, KUBECONFIG } from "./steps";
import type { AddOnObjects, K3sChecksums, K3sNode, Maintenance, Restore, Timeouts } from "./types";

export interface K3sControlPlaneArgs {
  /** Marks the Nodes as this cluster's. It cannot change. */
  clusterName: string;
  /** By node name. */
  nodes: Record<string, K3sNode>;
  /** Such as `v1.36.5+k3s1`, for workers too. */
  version: string;
  /** Serves `<mirror>/<version>/k3s` and the checksums beside it. Default: k3s's releases on GitHub. */
  mirror?: string;
  /** Default: the sums that the mirror lists. */
  sha256?: K3sChecksums;
  /** Lets a control plane join, and encrypts the cluster's keys in etcd. To rotate it, give another and raise `maintenance.tokenGeneration`. */
  token: pulumi.Input<string>;
  /** Lets a worker join. It cannot change. */
  agentToken: pulumi.Input<string>;
  /** The node that bootstraps the cluster and runs the cluster-wide steps. Default: the first by name. */
  coordinator?: string;
  /** With two, every node has an IP of each, in this order. Default: `["ipv4"]`. */
  ipFamilies?: IpFamily[];
  /** One for each family. Default: 10.128.0.0/12, and a unique local /52 that `clusterName` picks. */
  podCidrs?: string[];
  /** One for each family. Default: 10.43.0.0/16, and a unique local /112. */
  serviceCidrs?: string[];
  /** `k3s` (the default): its own cloud controller initialises Nodes. `hcloud`: Hetzner's does, which you then install. */
  addressOwner?: AddressOwner;
  /** With the owner `hcloud`, for node IPs that Hetzner does not know: kubelets name the external IPs, and metrics-server is off. Default: false. */
  publicKubelet?: boolean;
  /** With `cilium` or `none`, k3s runs no flannel and you install the CNI; with `none`, nothing waits for it. Default: flannel. */
  cni?: Cni;
  /** Whether k3s's own ServiceLB runs. Turn it off where a cloud controller manages load balancers. Default: true. */
  serviceLb?: boolean;
  /** Whether k3s installs its Traefik, whose Service asks for a load balancer. Default: false. */
  traefik?: boolean;
  /** Whether etcd, the controller manager and the scheduler serve their metrics on each control plane's first node IP. Default: false. */
  metrics?: boolean;
  /** A DNS name of the API, for its certificate and the kubeconfig. */
  apiHostname?: string;
  /** The address of a load balancer before the API, for the same two. */
  apiAddress?: pulumi.Input<string>;
  /** The kubeconfig's `proxy-url`. */
  proxyUrl?: string;
  timeouts?: Timeouts;
  /** For workers too. */
  maintenance?: Maintenance;
  /** For S3, give every control plane k3s's `etcd-s3` keys in its `config`. */
  restore?: Restore;
  /** For `restore`: the token with which the snapshot was taken. Default: `token`. */
  snapshotToken?: pulumi.Input<string>;
  /** If the stack starts with a restore, these are removed from the restored cluster, so that they can be installed again. */
  reinstall?: AddOnObjects;
  /** Whether retiring a control plane and destroying the cluster are refused. Default: false. */
  protect?: boolean;
}

/** What K3sWorkers needs from the control plane. Its contents are no part of the interface. */
export interface K3sCluster {
  layout: K3sLayout;
  shared: SharedSettings;
  coordinator: Host;
  agentToken: pulumi.Input<string>;
  /** Where a node joins, the coordinator first. */
  servers: pulumi.Output<string>[];
  joined: Record<string, Joined>;
  /** It has waited for all the others. */
  lastJoin: pulumi.Resource[];
  nonces: pulumi.Output<string>[];
  autoscaling?: Autoscaling;
}

/**
 * Bootstraps a k3s cluster with embedded etcd, once, and joins the other control planes one at a time.
 * It takes a K3sWorkers, with or without nodes, to activate changes and to retire nodes.
 */
export class K3sControlPlane extends pulumi.ComponentResource {
  /** Secret. It has a context for each control plane. */
  readonly kubeconfig: pulumi.Output<string>;
  /** Secret. The same with the control planes' node IPs, for whoever can reach those. */
  readonly internalKubeconfig: pulumi.Output<string>;
  /** For `kubernetes.Provider`, which otherwise takes a new API address for a new cluster. */
  readonly clusterIdentifier: string;
  /** For `deletedWith` on what is inside the cluster, so that `destroy` needs no working API. */
  readonly founding: pulumi.Resource;
  readonly cluster: K3sCluster;

  constructor(name: string, args: K3sControlPlaneArgs, opts?: pulumi.ComponentResourceOptions) {
    const layout = refusing(() => planK3s(Object.keys(args.nodes), args));
    super("hetzner-k3s:index:K3sControlPlane", name, {}, opts);
    const { nodes } = args;
    const { coordinator } = layout;
    const order = [
      coordinator,
      ...Object.keys(nodes)
        .filter((node) => node !== coordinator)
        .sort(),
    ];
    const tokens = { token: args.token, "agent-token": args.agentToken };
    const installs = mapValues(nodes, (node, member) =>
      describeInstall(member, Role.ControlPlane, node, layout, tokens),
    );
    const urls = mapValues(nodes, (node) =>
      pulumi.output(node.nodeIps).apply(([address = ""]) => apiUrl(address)),
    );

    const shared = sharedSettingsOf(entry(nodes, coordinator), layout);

    // These install the runtime, and the rolling update then offers it to the workers.
    const admits = mapValues(nodes, ({ host, hostBeforeAdmission = host }, on) =>
      createStep(
        `${name}-${stepName(ADMIT, "on", on)}`,
        ADMIT,
        {
          ...admitStep(on, hostBeforeAdmission, Role.ControlPlane, nodes, { layout, shared }),
          delivery: { by: "input" },
        },
        { parent: this },
      ),
    );
    const before = [...Object.values(admits), ...createRestore(name, layout, installs, admits, this)];
    this.founding = createBootstrap(name, entry(installs, coordinator), admits, urls, {
      parent: this,
      dependsOn: before,
      ...protectIf(layout.protect),
    });

    const joined: Record<string, Joined> = {};
    let previous = [this.founding, ...before];
    for (const member of order) {
      const others = order.filter((other) => other !== member).map((other) => entry(urls, other));
      joined[member] = createJoin(name, entry(installs, member), others, {
        parent: this,
        dependsOn: previous,
      });
      previous = [entry(joined, member).step];
    }

    const host = coordinating(entry(nodes, coordinator).host);
    const settings = {
      certificateGeneration: layout.maintenance.certificateGeneration,
      restore: restoreSetting(layout),
    };
    const credentials = createStep(
      `${name}-${stepName(KUBECONFIG)}`,
      KUBECONFIG,
      { node: coordinator, host, settings, input: {}, secretOutput: true },
      { parent: this, dependsOn: [entry(joined, coordinator).step] },
    );
    this.kubeconfig = assembleKubeconfig(credentials, nodes, layout);
    this.internalKubeconfig = internalKubeconfig(credentials, nodes, layout);
    credentials.result().apply((known) => warn(checkExpiry(known, new Date()), this));
    this.clusterIdentifier = `hetzner-k3s/${layout.facts.name}`;
    const servers = order.map((member) => entry(urls, member));
    this.cluster = {
      layout,
      shared,
      coordinator: host,
      agentToken: args.agentToken,
      servers,
      joined,
      lastJoin: previous,
      nonces: Object.values(admits).map((step) => step.result().nonce),
    };
    this.registerOutputs({});
  }
}

function createBootstrap(
  name: string,
  { name: node, node: { host }, layout, settings, input }: Install,
  admits: Record<string, Step<typeof ADMIT>>,
  urls: Record<string, pulumi.Output<string>>,
  opts: pulumi.CustomResourceOptions,
): Step {
  const others = Object.entries(admits)
    .filter(([other]) => other !== node)
    .map(([other, step]) =>
      pulumi
        .all([step.result(), entry(urls, other)])
        .apply(([{ datastore, founded }, url]) => ({ name: other, url, datastore, founded })),
    );
  return createStep(
    `${name}-${stepName(BOOTSTRAP)}`,
    BOOTSTRAP,
    {
      node,
      host: coordinating(host),
      settings: { ...settings, others, reinstall: layout.reinstall },
      input,
    },
    // Run again on a blank server, it would bootstrap a second cluster.
    { ...opts, ignoreChanges: ["*"] },
  );
}
