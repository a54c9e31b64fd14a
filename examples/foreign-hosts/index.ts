import * as pulumi from "@pulumi/pulumi";
import { Cluster, type ClusterNode } from "pulumi-hetzner-k3s";

const config = new pulumi.Config();
const admins = config.getObject<string[]>("admins");

const cluster = new Cluster("home", {
  k3s: { version: "v1.36.5+k3s1", mirror: config.get("k3sMirror") },
  controlPlanes: { main: { serverType: "cpx22", location: "fsn1" } },
  // Or nothing but the host, which may be off, would run pods.
  scheduleOnControlPlanes: true,
  hosts: {
    gpu: {
      // Where this machine reaches its SSH, such as its address on your LAN.
      address: config.require("address"),
      ssh: {
        user: config.get("user"),
        port: config.getNumber("port"),
        privateKey: config.requireSecret("privateKey"),
        hostKey: config.require("hostKey"),
      },
      behindNat: true,
      taints: ["example.com/gpu=true:NoSchedule"],
    },
  },
  access: { ssh: admins, api: admins, nodePorts: [] },
  ccm: { repository: config.get("chartRepository") },
});

export const kubeconfig: pulumi.Output<string> = cluster.kubeconfig;
export const nodes: pulumi.Output<ClusterNode[]> = cluster.nodes;
export const sshPrivateKey: pulumi.Output<string> = cluster.ssh.privateKey;
export const sshKnownHosts: pulumi.Output<string> = cluster.ssh.knownHosts;
export const secret: pulumi.Output<string> = cluster.secret;
