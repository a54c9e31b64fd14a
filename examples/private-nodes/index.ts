import * as pulumi from "@pulumi/pulumi";
import { Cluster, type ClusterNode } from "pulumi-hetzner-k3s";

const config = new pulumi.Config();
const admins = config.getObject<string[]>("admins");
const hidden = { serverType: "cpx22", location: "fsn1", publicNetwork: false };

// The gateway and the load balancer have the only public addresses.
const cluster = new Cluster("vault", {
  k3s: { version: "v1.36.5+k3s1", mirror: config.get("k3sMirror") },
  network: { mode: "private" },
  gateway: { serverType: "cpx22", location: "fsn1" },
  controlPlanes: { main: { ...hidden, count: config.getNumber("controlPlanes") ?? 3 } },
  workers: { apps: { ...hidden, count: config.getNumber("workers") ?? 2 } },
  loadBalancers: { web: { location: "fsn1" } },
  access: { ssh: admins, api: admins },
  ccm: { repository: config.get("chartRepository") },
});

export const kubeconfig: pulumi.Output<string> = cluster.kubeconfig;
export const nodes: pulumi.Output<ClusterNode[]> = cluster.nodes;
/** For the allow-lists of whatever the pods call. */
export const egressAddress: pulumi.Output<string> | undefined = cluster.egressAddress;
export const loadBalancers: Cluster["loadBalancers"] = cluster.loadBalancers;
export const sshPrivateKey: pulumi.Output<string> = cluster.ssh.privateKey;
export const sshKnownHosts: pulumi.Output<string> = cluster.ssh.knownHosts;
export const secret: pulumi.Output<string> = cluster.secret;
