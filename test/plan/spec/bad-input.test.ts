import * as pulumi from "@pulumi/pulumi";
import { POOL, problems, ROBOT, spec } from "../specs";

const worker = (changes) => ({ workers: { eu: { ...POOL, ...changes } } });
const robot = (changes) => ({ robot: { servers: { metal: { ...ROBOT, ...changes } } } });
const install = (changes) => robot({ install: { ...ROBOT.install, ...changes } });
const vSwitch = (changes) => ({ network: { mode: "private", vSwitch: { vlan: 4000, ...changes } } });

test.each([
  [{ wokers: {} }, 'wokers: unknown key. Did you mean "workers"?'],
  [worker({ size: 3 }), /^workers\.eu\.size: unknown key.*the nearest is/],
  [{ k3s: { version: undefined } }, "k3s.version: this is required"],
  [{ k3s: { version: "v1.36.5" } }, 'Add the release, as in "v1.36.5+k3s1"'],
  [{ k3s: { version: "latest" } }, 'k3s.version: "latest" is not valid here'],
  [
    { k3s: { mirror: "https://me:hunter2@mirror.example" } },
    /^k3s\.mirror: the URL has credentials(?!.*hunter2)/,
  ],
  [{ k3s: { mirror: "file:///etc" } }, "Give a URL that starts with https:// or http://"],
  [{ controlPlanes: {} }, "controlPlanes: there are 0 control planes"],
  [{ controlPlanes: { main: { ...POOL, count: 11 } } }, "controlPlanes: there are 11 control planes"],
  [{ workers: [POOL] }, "workers: this is not valid here. Give a map"],
  [{ workers: { main: POOL } }, "workers.main: a pool of control planes has this name too"],
  [{ workers: { "my pool": POOL } }, /^workers\["my pool"\]: "my pool" is not a valid host name.*"my-pool"/],
  [{ workers: { ["x".repeat(55)]: POOL } }, "has 68 characters, and 63 are allowed"],
  [{ name: "Shop_1" }, 'name: "Shop_1" is not a valid host name'],
  [{ coordinator: "eu" }, 'coordinator: "eu" is not a control plane'],
  [worker({ count: -1 }), "workers.eu.count: -1 is not valid here"],
  [worker({ count: 1.5 }), "Give a whole number from 0 to 2000"],
  [worker({ count: pulumi.output(3) }), "workers.eu.count: this is an Output or a promise"],
  [
    { workers: { a: { ...POOL, count: 1500 }, b: { ...POOL, count: 1500 } } },
    "the spec has 3001 nodes, and the limit is 2000",
  ],
  [worker({ location: "fsn" }), 'workers.eu.location: "fsn" is not a Hetzner location. Did you mean "fsn1"?'],
  [worker({ serverType: undefined }), "workers.eu.serverType: this is required"],
  [worker({ image: "rocky-9" }), "Give a Debian or Ubuntu image"],
  [
    worker({ labels: { "node-role.kubernetes.io/worker": "" } }),
    'a kubelet may not set "node-role.kubernetes.io/worker"',
  ],
  [worker({ labels: { "k8s.io/x": "y" } }), 'a kubelet may not set "k8s.io/x"'],
  [
    worker({ labels: { "topology.kubernetes.io/region": "ash" } }),
    '"ash" contradicts the planned value of topology.kubernetes.io/region, "fsn1"',
  ],
  [worker({ labels: { "hetzner-k3s/cluster": "x" } }), "a prefix that this package keeps for itself"],
  [worker({ labels: { a: "b,c=d" } }), 'workers.eu.labels.a: "b,c=d" is not a valid value'],
  [worker({ labels: { "a/b/c": "d" } }), '"a/b/c" is not a valid key'],
  [worker({ labels: { version: 1.1 } }), "1.1 was read as a number"],
  [worker({ taints: ["gpu=true"] }), 'workers.eu.taints[0]: "gpu=true" is not a taint'],
  [worker({ taints: ["a=1:NoSchedule", "a=2:NoSchedule"] }), 'would have "a:NoSchedule" twice'],
  [
    { network: { serviceCidrs: ["10.128.4.0/22"] } },
    'network.serviceCidrs: "10.128.4.0/22" overlaps network.podCidrs (10.128.0.0/12)',
  ],
  [{ network: { nodeCidrs: ["10.64.0.0/25"] } }, "Use a prefix from /8 to /24"],
  [{ network: { nodeCidrs: ["11.0.0.0/16"] } }, "contains public IP addresses"],
  [
    { network: { podCidrs: ["172.16.0.0/12"] } },
    "contains 172.31.1.1, the default gateway of every Cloud server",
  ],
  [{ network: { podCidrs: ["10.128.0.0/24"] } }, "has room for only 1 of the 2 nodes. Use a /23 or wider"],
  [{ network: { podCidrs: ["10.128.0.0/12", "10.160.0.0/12"] } }, "there are 2 IPv4 CIDRs"],
  [{ network: { nodeCidrs: ["fd00::/64"] } }, "is IPv6, which the nodes do not have"],
  [{ network: { nodeCidrs: "10.0.0.0/24" }, ...worker({ count: 253 }) }, "has 253 addresses for 254 nodes"],
  [
    {
      network: { nodeCidrs: "10.0.0.0/24" },
      workers: { a: { ...POOL, count: 125 }, b: { ...POOL, count: 125 } },
    },
    "Raise the generation",
  ],
  [
    { network: { mode: "private" }, ...worker({ location: "ash" }) },
    'workers.eu.location: "ash" is in us-east, and a private network stays in one zone (eu-central)',
  ],
  [
    { network: { mode: "private" }, ...worker({ count: 99 }), loadBalancers: { web: { location: "fsn1" } } },
    "the network would have 101 servers and load balancers",
  ],
  [{ network: { mode: "private", nodeCidrs: "100.64.0.0/16" } }, "a Hetzner Network cannot have"],
  [
    { network: { mode: "private" }, ...robot({}) },
    "network.vSwitch: a Robot server reaches a private network only through a vSwitch",
  ],
  [{ network: { vSwitch: { vlan: 4000 } } }, "network.vSwitch: this applies only to a private network"],
  [
    vSwitch({ vlan: 3999 }),
    "network.vSwitch.vlan: 3999 is not valid here. Give a whole number from 4000 to 4091",
  ],
  [vSwitch({ vlan: 4092 }), "network.vSwitch.vlan: 4092 is not valid here"],
  [vSwitch({ cidr: "10.1.0.0/24" }), '"10.1.0.0/24" must be a subnet of network.nodeCidrs'],
  [vSwitch({ coupled: true }), "Give network.id, network.vSwitch.id and network.vSwitch.cidr too"],
  [
    { ...vSwitch({}), ...robot({ privateIp: "10.0.64.1" }) },
    "10.0.64.1 is not a usable host address in 10.0.64.0/18",
  ],
  [
    {
      ...vSwitch({}),
      ...robot({}),
      ccm: { values: { env: { HCLOUD_NETWORK_ROUTES_ENABLED: { value: "true" } } } },
    },
    'HCLOUD_NETWORK_ROUTES_ENABLED.value: "true" contradicts the planned "false"',
  ],
  [
    { robot: { servers: { a: ROBOT, b: ROBOT } } },
    "robot.servers.b.serverNumber: robot.servers.a has 321 too",
  ],
  [
    {
      robot: { servers: { a: { ...ROBOT, nodeName: "x" }, b: { ...ROBOT, serverNumber: 2, nodeName: "x" } } },
    },
    "Give the Robot server another nodeName",
  ],
  [robot({ install: {} }), "robot.servers.metal.install.wipeDisksOf: this is required"],
  [robot({ install: { wipeDisksOf: true } }), "wipeDisksOf: true is not valid here"],
  [
    robot({ install: undefined }),
    "robot.servers.metal.ssh.hostKey: this is required to adopt a running server",
  ],
  [
    robot({ ssh: { hostKey: "key" } }),
    "after `install`, the server has the user root, SSH on port 22 and a new host key",
  ],
  [install({ raidLevel: 5, drives: ["sda", "sdb"] }), "RAID 5 needs 3 drives"],
  [install({ raidLevel: 0, partitions: { mount: "/", size: "all" } }), "a server cannot boot from RAID 0"],
  [
    install({ partitions: ["swap", "/var", "/"].map((mount) => ({ mount, size: "8G" })) }),
    "/ would not be a primary partition",
  ],
  [install({ partitions: { mount: "/", size: "1G" } }), "/ is too small. Give it at least 1500M"],
  [install({ raidLevel: "none" }), "without RAID, the system goes onto one drive"],
  [install({ drives: "sda\nIMAGE x" }), "Give a drive"],
  [
    install({ partitions: [{ mount: "/var", size: "all" }] }),
    'Include "/", and list each mount point only once',
  ],
  [{ loadBalancers: { web: { location: "sin" } } }, "ap-southeast has no node"],
  [
    { loadBalancers: { web: { location: "fsn1" } }, ccm: { manageLoadBalancers: false } },
    "only the CCM adds targets to a load balancer",
  ],
  [
    { api: { loadBalancer: { location: "fsn1" } } },
    "api.loadBalancer: access.api limits who may reach the API, and a load balancer has no firewall",
  ],
  [{ api: { loadBalancer: { location: "ash" } }, access: {} }, "it cannot reach every control plane"],
  [
    { k3s: { cni: "cilium", cilium: { encryption: true } } },
    "the mesh encrypts all traffic between nodes already",
  ],
  [
    { k3s: { cni: "cilium", cilium: { values: { MTU: 1500 } } } },
    'k3s.cilium.values.MTU: "1500" contradicts the planned "1420"',
  ],
  [{ k3s: { cilium: {} } }, 'k3s.cilium: k3s.cni is "flannel"'],
  [{ k3s: { files: { "etc/motd": "" } } }, "is not the absolute path of a file"],
  [{ k3s: { files: { "/etc/x/../rancher/k3s/config.yaml": "" } } }, "is not the absolute path of a file"],
  [{ k3s: { files: { "/etc/rancher/k3s/config.yaml.d/a.yaml": "" } } }, "Use k3s.config"],
  [{ k3s: { files: { "/etc/motd": { content: "", mode: 420 } } } }, "Give a mode in quotes"],
  [
    { access: { ssh: ["192.0.2.7/24"] } },
    'access.ssh[0]: "192.0.2.7/24" could mean one address or its whole network',
  ],
  [{ access: { ssh: ["010.0.0.1"] } }, '"010.0.0.1" is not valid here'],
  [
    { access: { nodePorts: Array.from({ length: 250 }, (_, index) => `192.0.2.${index}`) } },
    "the firewall would need 508 entries",
  ],
  [
    { ssh: { authorizedKeys: ["-----BEGIN OPENSSH PRIVATE KEY-----\nabc"] } },
    /^ssh\.authorizedKeys\[0\]: this is not one OpenSSH public key(?!.*abc)/,
  ],
  [
    { ssh: { bastion: { address: "192.0.2.1", privateKey: "key" } } },
    "ssh.bastion.hostKey: this is required",
  ],
  [{ ccm: { token: "a", existingSecret: "b" } }, "ccm.existingSecret: token is set too"],
])("case %# is refused, with its path, cause and remedy", (changes, message) => {
  expect(problems(spec(changes))).toContainEqual(
    expect.stringMatching(message instanceof RegExp ? message : message.replace(/[^\w ]/g, "\\$&")),
  );
});

test("faults of form and of meaning are reported together, each once", () => {
  const faulty = spec({
    k3s: { version: "stable", config: { disable: "local-storage" } },
    workers: { eu: { location: "fsn1", cuont: 2, labels: { "kubernetes.io/role": "x" } }, EU: POOL },
    network: { podCidrs: ["10.64.0.0/12"] },
    access: { ssh: ["everyone"] },
  });
  expect(
    problems(faulty)
      .map((message) => message.split(": ")[0])
      .sort(),
  ).toEqual([
    "access.ssh[0]",
    "k3s.config.disable",
    "k3s.version",
    "network.podCidrs",
    "workers.EU",
    "workers.eu.cuont",
    'workers.eu.labels["kubernetes.io/role"]',
    "workers.eu.serverType",
  ]);
});

test.each([null, [], "text", 7, {}])("%j is no spec", (value) => {
  expect(problems(value)).not.toEqual([]);
});

test("labels that a kubelet may set are accepted", () => {
  const labels = {
    "node.kubernetes.io/gpu": "a",
    "x.kubelet.kubernetes.io/y": "",
    "notkubernetes.io/z": "b",
    "topology.kubernetes.io/region": "fsn1",
    constructor: "c",
  };
  expect(problems(spec(worker({ labels })))).toEqual([]);
});
