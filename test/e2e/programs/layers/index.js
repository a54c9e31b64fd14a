const kubernetes = require("@pulumi/kubernetes");
const pulumi = require("@pulumi/pulumi");
const { HetznerCcm, K3sControlPlane, K3sWorkers, WireGuardMesh } = require("pulumi-hetzner-k3s");

const config = new pulumi.Config();
const hosts = config.requireObject("hosts");
const each = (names, describe) => Object.fromEntries(names.map((name) => [name, describe(name)]));

const mesh = new WireGuardMesh("mesh", {
  hosts: each(Object.keys(hosts), (name) => ({
    host: hosts[name],
    addresses: config.getObject("addresses")?.[name],
  })),
  hubs: ["first"],
  interface: "wg0",
});
const nodes = (names) =>
  each(names, (name) => ({
    host: mesh.members[name].host,
    nodeIps: mesh.members[name].addresses,
    externalIps: [hosts[name].address],
    interface: mesh.interface,
    networkUnit: mesh.unit,
  }));

const controlPlane = new K3sControlPlane("k3s", {
  clusterName: "by-hand",
  nodes: nodes(["first"]),
  version: "v1.36.5+k3s1",
  mirror: config.require("k3sMirror"),
  token: pulumi.secret("a token for servers"),
  agentToken: pulumi.secret("a token for agents"),
  timeouts: { joinSeconds: config.getNumber("joinSeconds") },
});
const { kubeconfig, clusterIdentifier, founding } = controlPlane;
const provider = new kubernetes.Provider("cluster", { kubeconfig, clusterIdentifier });
const ccmArgs = { provider, deletedWith: founding, repository: config.require("chartRepository") };
const addOns = config.getBoolean("ccm") === false ? [] : [new HetznerCcm("ccm", ccmArgs).release];

const workers = config.getObject("workers");
if (workers) {
  const args = { cluster: controlPlane.cluster, nodes: nodes(workers), joinAfter: addOns };
  new K3sWorkers("workers", args, { protect: config.getBoolean("protect") });
}

module.exports = { kubeconfig, addresses: each(Object.keys(hosts), (name) => mesh.members[name].addresses) };
