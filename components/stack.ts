/** The program of the root Pulumi project: one cluster, from the stack's configuration. */
import * as pulumi from "@pulumi/pulumi";
import { Refusal } from "./pulumi/refusal";
import { Cluster, type ClusterArgs } from "./index";
import { ROOT_RESOURCE } from "./plan/nodes/pools";

// Not `requireSecretObject`: the topology must be plain, and Cluster marks its secret fields itself.
const text = pulumi.runtime.allConfig()[`${pulumi.getProject()}:cluster`];
if (!text?.trimStart().startsWith("{")) {
  throw new Refusal(
    `The stack has no spec. Write one as a map under config, ${pulumi.getProject()}:cluster, in Pulumi.${pulumi.getStack()}.yaml.`,
  );
}
const cluster = new Cluster(ROOT_RESOURCE, JSON.parse(text) as ClusterArgs);

const hasUsers = Object.keys(cluster.userKubeconfigs).length > 0;
const hasFloatingIps = Object.keys(cluster.floatingIps).length > 0;
const outputs = {
  kubeconfig: cluster.kubeconfig,
  clusterIdentifier: cluster.clusterIdentifier,
  nodes: cluster.nodes,
  sshPrivateKey: cluster.ssh.privateKey,
  sshKnownHosts: cluster.ssh.knownHosts,
  loadBalancers: cluster.loadBalancers,
  publicAddresses: cluster.publicAddresses,
  floatingIps: hasFloatingIps ? cluster.floatingIps : undefined,
  volumePassphrase: cluster.volumePassphrase,
  egressAddress: cluster.egressAddress,
  peers: cluster.peerKubeconfig && cluster.peers,
  peerKubeconfig: cluster.peerKubeconfig,
  userKubeconfigs: hasUsers ? cluster.userKubeconfigs : undefined,
  oidcKubeconfig: cluster.oidcKubeconfig,
  secret: cluster.secret,
};

// Pulumi warns of each one that is undefined.
export = Object.fromEntries(Object.entries(outputs).filter(([, value]) => value !== undefined));
