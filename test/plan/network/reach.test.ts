import { createHash, createPrivateKey, createPublicKey } from "node:crypto";
import { purchasesOf } from "../../../components/plan/live/cost";
import { gatewayRules } from "../../../components/plan/network/firewall";
import { foreignObstacles, judgePath, neededPorts } from "../../../components/plan/nodes/foreign-host";
import { planCluster } from "../../../components/plan/plan";
import { looksPrivate } from "../../../components/plan/spec/wireguard-key";
import { HOST_KEY } from "../../steps";
import { BEHIND_GATEWAY, HIDDEN, HOST, PEER_KEYS, POOL, problems, report, ROBOT, spec } from "../specs";

const planOf = (changes) => planCluster(spec(changes), "default");
const laptop = { publicKey: PEER_KEYS[0] };
const withPeers = (peers, more) => ({ access: { ssh: [], api: [], nodePorts: [], peers, ...more } });
const OTHER_KEY = HOST_KEY.replace("Dkw38", "Dkw39");
const BASTION = { address: "192.0.2.7", privateKey: "key", hostKey: HOST_KEY };

test.each([
  ["a public server on a mesh", {}, "eu", ["own", undefined, "cloud", "public"]],
  [
    "one behind the user's bastion",
    { ssh: { bastion: BASTION } },
    "eu",
    ["own", "bastion", "cloud", "public"],
  ],
  ["one in a closed mesh", withPeers({ laptop }), "eu", ["own", "coordinator", "cloud", "public"]],
  [
    "a Robot server there",
    { ...withPeers({ laptop }), robot: { servers: { big: ROBOT } } },
    "big",
    ["own", "coordinator", "host", "public"],
  ],
  [
    "a foreign host there",
    { ...withPeers({ laptop }), hosts: { gpu: HOST } },
    "gpu",
    ["own", undefined, "ports", "none"],
  ],
  [
    "one behind NAT",
    { hosts: { gpu: { ...HOST, behindNat: true } } },
    "gpu",
    ["nat", undefined, "ports", "none"],
  ],
  ["a public server beside a gateway", BEHIND_GATEWAY, "main", ["own", undefined, "cloud", "private"]],
  [
    "the same once it is closed",
    { ...BEHIND_GATEWAY, ...withPeers({ laptop }) },
    "main",
    ["own", "gateway", "cloud", "private"],
  ],
  ["a private server", BEHIND_GATEWAY, "eu", ["gateway", "gateway", "none", "private"]],
])("the reach of %s", (_, changes, name, expected) => {
  const { egress, jumpHost, firewall, target } = planOf(changes).nodes.find(
    ({ group }) => group.name === name,
  ).group.reach;
  expect([egress, jumpHost, firewall, target]).toEqual(expected);
});

test("names and addresses that live clusters hold", () => {
  const { nodes, gateway, peers } = report(spec({ ...BEHIND_GATEWAY, ...withPeers({ laptop }) }));
  const { name, internalIps } = report(spec({ hosts: { gpu: HOST } })).nodes.at(-1);
  expect([nodes[1].name, nodes[1].internalIps, gateway.name, gateway.internalIp, peers, name, internalIps])
    .toMatchInlineSnapshot(`
   [
     "shop-eu-85eab-1",
     [
       "10.0.219.232",
     ],
     "shop-gateway-b0c6e",
     "10.0.128.1",
     {
       "laptop": "10.44.176.205",
     },
     "shop-host-gpu",
     [
       "10.93.46.128",
     ],
   ]
  `);
});

test.each([
  [
    { workers: { eu: HIDDEN } },
    "workers.eu.publicNetwork: a mesh connects nodes through their public IP addresses",
  ],
  [
    { ...BEHIND_GATEWAY, gateway: undefined },
    "workers.eu.publicNetwork: a server without a public address reaches",
  ],
  [{ gateway: POOL }, "gateway: a gateway needs a Hetzner Network"],
  [{ ...BEHIND_GATEWAY, gateway: { ...POOL, location: "ash" } }, 'gateway.location: "ash" is in us-east'],
  [{ ...BEHIND_GATEWAY, ssh: { bastion: BASTION } }, "ssh.bastion: the gateway is a bastion itself"],
  [
    { ...BEHIND_GATEWAY, publicAddresses: { gateway: { location: "fsn1" } } },
    "publicAddresses.gateway: the gateway's own",
  ],
  [
    {
      ...BEHIND_GATEWAY,
      publicAddresses: { a: { location: "fsn1" } },
      workers: { eu: { ...HIDDEN, publicAddresses: ["a"] } },
    },
    "workers.eu.publicNetwork: the pool has publicAddresses too",
  ],
  [
    {
      ...BEHIND_GATEWAY,
      workers: { a: { ...POOL, autoscale: { max: 1 } }, b: { ...HIDDEN, autoscale: { max: 1 } } },
    },
    'workers.b.publicNetwork: the pool "a" has a different value',
  ],
  [
    { ...BEHIND_GATEWAY, workers: { eu: { ...HIDDEN, count: 99 } } },
    "network.mode: the network would have 101",
  ],
  [
    { network: { mode: "private" }, ...withPeers({ laptop }) },
    "access.peers: in a private cluster, peers connect to the gateway",
  ],
  [withPeers({ a: laptop, b: laptop }), "access.peers.b.publicKey: access.peers.a has the same key"],
  [
    withPeers({ a: { publicKey: PEER_KEYS[0].slice(1) } }),
    "access.peers.a.publicKey: this is not a WireGuard key",
  ],
  [withPeers({ a: { publicKey: HOST_KEY } }), "access.peers.a.publicKey: this is not a WireGuard key"],
  [
    withPeers({ a: { publicKey: `${"A".repeat(43)}=` } }),
    "access.peers.a.publicKey: no WireGuard private key has",
  ],
  [withPeers({ "a\nPostUp = id": laptop }), 'access.peers["a\\nPostUp = id"]: '],
  [
    withPeers({ a: { ...laptop, udpPorts: ["8000-9000"] } }),
    "access.peers.a.udpPorts: 8472 is the pod network",
  ],
  [
    withPeers({ laptop }, { peerCidr: "10.43.0.0/24" }),
    'access.peerCidr: "10.43.0.0/24" overlaps network.serviceCidrs',
  ],
  [withPeers({ laptop }, { peerCidr: "fd00::/64" }), 'access.peerCidr: "fd00::/64" is not an IPv4 CIDR'],
  [{ ...withPeers({ laptop }), ssh: { bastion: BASTION } }, "ssh.bastion: with access.ssh empty"],
  [{ hosts: { gpu: HOST }, network: { addressOwner: "hcloud" } }, 'hosts: with the address owner "hcloud"'],
  [{ hosts: { gpu: HOST }, network: { mode: "private" } }, "hosts: only Hetzner's servers can join"],
  [
    { hosts: { gpu: { ...HOST, address: "192.168.1.20" } } },
    'hosts.gpu.address: "192.168.1.20" is not a public IPv4',
  ],
  [{ hosts: { gpu: { ...HOST, address: "gpu.example.com:22", behindNat: true } } }, "hosts.gpu.address: "],
  [{ hosts: { gpu: { ...HOST, ssh: { privateKey: "key" } } } }, "hosts.gpu.ssh.hostKey: this is required"],
  [
    { hosts: { gpu: { ...HOST, ssh: { ...HOST.ssh, hostKey: "SHA256:abc" } } } },
    "hosts.gpu.ssh.hostKey: this is not one SSH",
  ],
  [
    { hosts: { a: HOST, b: { ...HOST, address: "198.51.100.9" } } },
    "hosts.b.ssh.hostKey: hosts.a has it too",
  ],
  [
    { hosts: { a: HOST, b: { ...HOST, ssh: { ...HOST.ssh, hostKey: OTHER_KEY } } } },
    "hosts.b.address: hosts.a has it too",
  ],
  [
    {
      hosts: {
        a: { ...HOST, behindNat: true },
        b: { ...HOST, behindNat: true, ssh: { ...HOST.ssh, hostKey: OTHER_KEY } },
      },
    },
    "hosts.b.behindNat: hosts.a is behind NAT too",
  ],
])("%# is refused with its one cause", (changes, start) => {
  expect(problems(spec(changes)).map((message) => message.slice(0, start.length))).toEqual([start]);
});

test("addresses and host keys that a stack's file has encrypted are left to the update", () => {
  const host = { address: "<secret>", ssh: { privateKey: "<secret>", hostKey: "<secret>" } };
  expect(problems(spec({ hosts: { a: host, b: host } }))).toEqual([]);
});

test("a faulty peer or host hides no other problem", () => {
  const found = problems(
    spec({ ...withPeers({ a: { publicKey: "x" } }), hosts: { gpu: {} }, workers: { eu: HIDDEN } }),
  );
  expect(new Set(found.map((message) => message.split(/[.:]/)[0]))).toEqual(
    new Set(["access", "hosts", "workers"]),
  );
});

test("of 300 pairs of keys, every public one passes, and no private one passes in silence or is quoted", () => {
  const outcomes = Array.from({ length: 300 }, (_, seed) => {
    const secret = createHash("sha256").update(`${seed}`).digest();
    // As `wg genkey` does.
    secret[0] &= 0xf8;
    secret[31] = (secret[31] & 0x7f) | 0x40;
    const der = Buffer.concat([Buffer.from("302e020100300506032b656e04220420", "hex"), secret]);
    const { x } = createPublicKey(createPrivateKey({ key: der, format: "der", type: "pkcs8" })).export({
      format: "jwk",
    });
    const [privateKey, publicKey] = [secret, Buffer.from(x, "base64url")].map((key) =>
      key.toString("base64"),
    );
    const using = (key) => spec(withPeers({ a: { publicKey: ` ${key}\n` } }));
    expect(problems(using(publicKey))).toEqual([]);
    expect(report(using(publicKey)).warnings).toHaveLength(Number(looksPrivate(publicKey)));
    const [said] = [...problems(using(privateKey)), undefined];
    const message = said ?? report(using(privateKey)).warnings[0];
    expect([message.includes("a private key"), message.includes(privateKey.slice(0, 8))]).toEqual([
      true,
      false,
    ]);
    return said;
  });
  expect(outcomes.filter(Boolean).length).toBeGreaterThan(270);
});

describe("behind a gateway", () => {
  const changes = {
    ...BEHIND_GATEWAY,
    controlPlanes: { a: HIDDEN, b: { ...HIDDEN, count: 2 } },
    coordinator: "b",
  };

  test("k3s is told no external IP, and a control plane's certificate names the gateway", () => {
    const { nodes } = report(spec(changes));
    expect(nodes.map(({ k3sConfig }) => k3sConfig["node-external-ip"])).toEqual(Array(4).fill(undefined));
    expect(nodes[0].k3sConfig["tls-san"]).toEqual(["<gateway>"]);
  });

  test("it prefers the coordinator, and opens the API only for private control planes", () => {
    const ports = ({ spec: { access }, gateway }) => gatewayRules(access, gateway).map(({ port }) => port);
    const plan = planOf(changes);
    expect(Object.keys(plan.gateway.apiServers)[0]).toBe(plan.coordinator);
    expect([ports(plan), ports(planOf(BEHIND_GATEWAY))]).toEqual([
      [undefined, "22", "6443"],
      [undefined, "22"],
    ]);
  });

  test("it avoids the Network's router where the servers' subnet comes first", () => {
    const { gateway } = planOf({
      ...BEHIND_GATEWAY,
      network: { mode: "private", vSwitch: { vlan: 4000, cidr: "10.0.200.0/24" } },
    });
    expect(gateway.ipv4).toMatch(/^10\.0\.\d+\.(?!1$)/);
  });

  test("only the gateway's address is paid for, and the autoscaler buys neither addresses nor a firewall", () => {
    const scaled = { ...changes, workers: { burst: { ...HIDDEN, autoscale: { min: 1, max: 3 } } } };
    const total = (kind) =>
      purchasesOf(planOf(scaled))
        .filter((one) => one.kind === kind)
        .reduce((sum, { count }) => sum + count, 0);
    expect([total("server"), total("address")]).toEqual([5, 1]);
    const { extraEnv, extraEnvSecrets } = report(spec(scaled)).autoscalerValues;
    expect([
      extraEnv.HCLOUD_PUBLIC_IPV4,
      extraEnv.HCLOUD_PUBLIC_IPV6,
      extraEnvSecrets.HCLOUD_FIREWALL,
    ]).toEqual(["false", "false", undefined]);
  });

  test("a port that would be opened on no node is a warning", () => {
    const access = { ssh: ["192.0.2.1"], api: ["192.0.2.1"], nodePorts: ["0.0.0.0/0"] };
    expect(report(spec({ ...changes, access })).warnings.join()).toContain(
      "access.nodePorts: no node has a public address",
    );
  });
});

test("the diagram shows the gateway, the peers, and what is behind what", () => {
  const { diagram } = report(spec({ ...BEHIND_GATEWAY, ...withPeers({ laptop }) }));
  for (const part of ["cx23 in fsn1, no public address", '<br>laptop"] -.-> gateway', "--- network"])
    expect(diagram).toContain(part);
  expect(report(spec({ hosts: { gpu: { ...HOST, behindNat: true } } })).diagram).toContain(
    "foreign host behind NAT",
  );
});

describe("a foreign host", () => {
  test("registers with an ID that the CCM keeps, and with labels that keep volumes and load balancers off it", () => {
    const { k3sConfig } = report(
      spec({ hosts: { gpu: HOST }, network: { ipFamilies: ["ipv6", "ipv4"] } }),
    ).nodes.at(-1);
    expect([k3sConfig["node-external-ip"], k3sConfig["kubelet-arg"][1]]).toEqual([
      "<public-ipv4>",
      "provider-id=external://shop-host-gpu",
    ]);
    expect(k3sConfig["node-label"]).toEqual(
      expect.arrayContaining([
        "instance.hetzner.cloud/provided-by=external",
        "node.kubernetes.io/exclude-from-external-load-balancers=true",
      ]),
    );
  });

  test.each([
    [{}, "tcp 0.0.0.0:5001", 0],
    [{ registries: { embedded: true } }, "tcp 0.0.0.0:5001", 1],
    [{ k3s: { cni: "cilium" } }, "tcp [::]:4240", 1],
    [{}, "tcp 0.0.0.0:32400", 1],
    [{}, "tcp 127.0.0.1:32400", 0],
  ])("with %j, that it listens on %s is %d obstacles", (changes, listener, count) => {
    const facts = { k3s: "absent", system: "ubuntu", routes: [], links: [], listening: [listener] };
    const needs = { ranges: [], ports: neededPorts(planOf(changes)), nodePorts: "30000-32767" };
    expect(foreignObstacles(facts, needs)).toHaveLength(count);
  });

  test.each([
    [1480, undefined],
    [1479, "network.mtu: 1419"],
    [0, "get no answer"],
    [null, "Install iputils-ping"],
  ])("a path measured as %s", (measured, words) => {
    expect(judgePath({ address: "192.0.2.1", mtu: 1420 }, measured)).toEqual(
      words ? [expect.stringContaining(words)] : [],
    );
  });
});
