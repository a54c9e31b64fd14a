/** Runs each example on mocks whose answers never change. */
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import * as pulumi from "@pulumi/pulumi";
import { parse } from "yaml";
import { Cluster } from "../../components/index";
import { mapValues } from "../../components/plan/base/values";
import { newWorld } from "../checks/world";
import { preview, unwrap } from "../mocks";
import { PEER_KEYS } from "../plan/specs";
import { HOST_KEY } from "../steps";

const ADMINS = ["192.0.2.1"];
const POOL = { serverType: "cx23", location: "fsn1" };
const host = (number) => ({ id: `${number}`, address: `203.0.113.${number}`, hostKey: HOST_KEY });
const node = (number) => ({ ...host(number), nodeIp: `10.0.0.${number}` });

export const ROBOT_SERVERS = [1, 2, 3].map((number) => ({
  server_number: number,
  server_name: "",
  server_ip: `198.51.100.${number}`,
  server_ipv6_net: `2001:db8:b:${number}::`,
  product: "AX42",
  dc: "FSN1-DC10",
  status: "ready",
}));

/** What no example has, through the root project. */
const ROOT_SPEC = {
  k3s: { version: "v1.36.5+k3s1", hardened: true, files: { "/etc/example": "text" } },
  network: { ipFamilies: ["ipv6", "ipv4"], addressOwner: "hcloud" },
  controlPlanes: { main: POOL },
  workers: {
    eu: { ...POOL, count: 2, skip: [1], image: "ubuntu-24.04", generation: 1, taints: ["a=b:NoSchedule"] },
  },
  backups: { endpoint: "s3.example.com", bucket: "etcd", accessKey: "access", secretKey: "secret" },
  maintenance: { certificateGeneration: 1 },
};

/** By the example's folder. */
export const CONFIGURATIONS = {
  app: { cluster: "organization/cluster/test" },
  autoscaling: {},
  ccm: { kubeconfig: "{}", addressOwner: "k3s" },
  "foreign-hosts": { address: "192.168.1.20", privateKey: "key", hostKey: HOST_KEY },
  hybrid: { serverNumber: 1, privateKey: "key", hostKey: HOST_KEY },
  "k3s-on-hosts": {
    controlPlanes: { a: node(1) },
    workers: { b: node(2) },
    interface: "eth1",
    privateKey: "key",
  },
  mesh: { hosts: { a: host(1), b: host(2), c: host(3), d: host(4) }, privateKey: "key" },
  "multi-region": {},
  peers: { peers: { laptop: { publicKey: PEER_KEYS[0] } } },
  "private-network": {},
  "private-nodes": {},
  production: {
    ...{ registry: "https://images.example.com", registryUser: "user", registryPassword: "password" },
    ...{ s3Endpoint: "s3.example.com", s3Bucket: "etcd", s3AccessKey: "access", s3SecretKey: "secret" },
  },
  "robot-vswitch": {
    servers: Object.fromEntries(
      ROBOT_SERVERS.map(({ server_number: number, server_ip: address }) => [
        `s${number}`,
        { number, address },
      ]),
    ),
  },
  root: { cluster: ROOT_SPEC },
  "single-node": {},
  yaml: {},
};

/**
 * The types that the examples had when they were recorded, by pool. A type is part of a node's identity,
 * and a user's copy of an example keeps its own.
 */
const RECORDED_TYPES = {
  hybrid: { eu: "cx23" },
  "multi-region": { fsn: "cx23", nbg: "cx23", hel: "cx23" },
  "private-network": { main: "cx23", apps: "cax21" },
  production: { main: "cx33", apps: "cx33" },
  "single-node": { main: "cax11" },
  yaml: { eu: "cx23" },
};

/** `Cluster`, with the example's pools as they were recorded. */
function asRecorded(example) {
  const retyped = (pools) =>
    pools &&
    mapValues(pools, (pool, name) => ({
      ...pool,
      serverType: RECORDED_TYPES[example]?.[name] ?? pool.serverType,
    }));
  return class extends Cluster {
    constructor(name, { controlPlanes, workers, ...args }, opts) {
      super(name, { ...args, controlPlanes: retyped(controlPlanes), workers: retyped(workers) }, opts);
    }
  };
}

let running;
jest.doMock("pulumi-hetzner-k3s", () => ({
  ...jest.requireActual("pulumi-hetzner-k3s"),
  get Cluster() {
    return asRecorded(running);
  },
}));

function outputsOf({ type, name, inputs }) {
  const [first, second] = createHash("sha256").update(name).digest();
  const answers = {
    "hcloud:index/server:Server": () => ({
      ipv4Address: `203.0.113.${first}`,
      ipv6Address: `2001:db8:${second}::1`,
      networks: [{ macAddress: "86:00:00:00:00:01" }],
    }),
    "hcloud:index/primaryIp:PrimaryIp": () => ({ ipAddress: `192.0.2.${second}` }),
    "hcloud:index/loadBalancer:LoadBalancer": () => ({ ipv4: `192.0.2.${first}`, ipv6: "2001:db8::1" }),
    "pulumi-nodejs:dynamic/hetzner-k3s:RobotMachine": () => ({
      result: { hostId: `machine ${unwrap(inputs.serverNumber)}`, hostKey: HOST_KEY },
    }),
    "pulumi:pulumi:StackReference": () => ({
      outputs: { kubeconfig: "{}", clusterIdentifier: "hetzner-k3s/shop" },
      secretOutputNames: [],
    }),
  };
  return answers[type]?.() ?? {};
}

/** What the plugin does with the program in YAML, and with the one in Python, which has the same spec. */
function runYaml(project) {
  const { properties, type } = project.resources.shop;
  const text = JSON.stringify(properties).replaceAll('"${admins}"', JSON.stringify(ADMINS));
  expect(type).toBe("hetzner-k3s:index:Cluster");
  new (asRecorded("yaml"))("shop", JSON.parse(text.replace('"${workers}"', project.config.workers.default)));
}

export async function resourcesOf(example) {
  const project = parse(
    readFileSync(example === "root" ? "Pulumi.yaml" : `examples/${example}/Pulumi.yaml`, "utf8"),
  );
  const entries = Object.entries({ admins: ADMINS, ...CONFIGURATIONS[example] }).map(([key, value]) => [
    `${project.name}:${key}`,
    typeof value === "string" ? value : JSON.stringify(value),
  ]);
  const program = async () => {
    pulumi.runtime.setAllConfig({ ...Object.fromEntries(entries), "hcloud:token": "t".repeat(64) });
    running = example;
    if (example === "yaml") runYaml(project);
    else await import(example === "root" ? "../../components/stack" : `../../examples/${example}/index`);
  };
  const world = newWorld({ everythingInStock: true });
  return (await preview(program, { project: project.name, outputsOf, world })).resources;
}
