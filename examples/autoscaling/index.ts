import * as pulumi from "@pulumi/pulumi";
import { Cluster, type ClusterNode } from "pulumi-hetzner-k3s";

const config = new pulumi.Config();
const admins = config.getObject<string[]>("admins");
const repository = config.get("chartRepository");

const cluster = new Cluster("elastic", {
  k3s: { version: "v1.36.5+k3s1", mirror: config.get("k3sMirror") },
  controlPlanes: { main: { serverType: "cpx22", location: "fsn1", count: 3 } },
  workers: {
    apps: { serverType: "cpx32", location: "fsn1", autoscale: { min: 2, max: 10 } },
    // It costs nothing until a pod that tolerates the taint is pending.
    batch: {
      serverType: "ccx33",
      location: "nbg1",
      autoscale: { max: 20 },
      labels: { "example.com/work": "batch" },
      taints: ["example.com/work=batch:NoSchedule"],
    },
  },
  // Hetzner bills each hour that has begun, so a node that goes sooner saves little.
  autoscaler: { repository, unneededSeconds: 1800 },
  repair: { enabled: true },
  access: { ssh: admins, api: admins, nodePorts: [] },
  ccm: { repository },
});

export const kubeconfig: pulumi.Output<string> = cluster.kubeconfig;
export const clusterIdentifier: string = cluster.clusterIdentifier;
export const nodes: pulumi.Output<ClusterNode[]> = cluster.nodes;
export const sshPrivateKey: pulumi.Output<string> = cluster.ssh.privateKey;
export const sshKnownHosts: pulumi.Output<string> = cluster.ssh.knownHosts;
export const secret: pulumi.Output<string> = cluster.secret;
