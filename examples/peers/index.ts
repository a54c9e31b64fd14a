import * as pulumi from "@pulumi/pulumi";
import { Cluster, type PeerArgs } from "pulumi-hetzner-k3s";

const config = new pulumi.Config();
// For the first update, your address. Once your tunnel is up, remove the setting, which closes the cluster.
const admins = config.getObject<string[]>("admins") ?? [];

const cluster = new Cluster("closed", {
  k3s: { version: "v1.36.5+k3s1", mirror: config.get("k3sMirror") },
  controlPlanes: {
    main: { serverType: "cpx22", location: "fsn1", count: config.getNumber("controlPlanes") ?? 3 },
  },
  workers: { apps: { serverType: "cpx32", location: "nbg1", count: config.getNumber("workers") ?? 1 } },
  access: {
    ssh: admins,
    api: admins,
    nodePorts: [],
    peers: config.requireObject<Record<string, PeerArgs>>("peers"),
  },
  ccm: { repository: config.get("chartRepository") },
});

/** Each has a file for wg-quick. */
export const peers: Cluster["peers"] = cluster.peers;
export const kubeconfig: pulumi.Output<string> = cluster.kubeconfig;
export const peerKubeconfig: pulumi.Output<string> | undefined = cluster.peerKubeconfig;
export const sshPrivateKey: pulumi.Output<string> = cluster.ssh.privateKey;
export const sshKnownHosts: pulumi.Output<string> = cluster.ssh.knownHosts;
export const secret: pulumi.Output<string> = cluster.secret;
