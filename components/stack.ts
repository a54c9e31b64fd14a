/** The program of the root Pulumi project: one cluster, from the stack's configuration. */
import * as pulumi from "@pulumi/pulumi";
import { Refusal } from "./pulumi/refusal";
import { Cluster, type ClusterArgs, type ClusterNode, type SshAccess } from "./index";
import { ROOT_RESOURCE } from "./plan/nodes/pools";

// Not `requireSecretObject`: the topology must be plain, and Cluster marks its secret fields itself.
const text = pulumi.runtime.allConfig()[`${pulumi.getProject()}:cluster`];
if (!text?.trimStart().startsWith("{")) {
  throw new Refusal(
    `The stack has no spec. Write one as a map under config, ${pulumi.getProject()}:cluster, in Pulumi.${pulumi.getStack()}.yaml.`,
  );
}
const cluster = new Cluster(ROOT_RESOURCE, JSON.parse(text) as ClusterArgs);

export const kubeconfig: pulumi.Output<string> = cluster.kubeconfig;
export const clusterIdentifier: string = cluster.clusterIdentifier;
export const nodes: pulumi.Output<ClusterNode[]> = cluster.nodes;
export const sshPrivateKey: SshAccess["privateKey"] = cluster.ssh.privateKey;
export const sshKnownHosts: SshAccess["knownHosts"] = cluster.ssh.knownHosts;
export const loadBalancers: Cluster["loadBalancers"] = cluster.loadBalancers;
export const publicAddresses: Cluster["publicAddresses"] = cluster.publicAddresses;
export const egressAddress: Cluster["egressAddress"] = cluster.egressAddress;
export const peers: Cluster["peers"] | undefined = cluster.peerKubeconfig && cluster.peers;
export const peerKubeconfig: Cluster["peerKubeconfig"] = cluster.peerKubeconfig;
export const secret: pulumi.Output<string> = cluster.secret;
