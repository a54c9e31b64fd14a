import { BlockList } from "node:net";
import fc from "fast-check";
import { stringify } from "yaml";
import { decide, readSettings } from "../lab/stand-ins/ccm/rules";
import { checkNodeFamilies, clusterSettings, Config } from "../lab/stand-ins/k3s/config";
import { problems, report, spec } from "./specs";

fc.configureGlobal({ seed: 20261225, numRuns: 30 });

const pool = (counts) =>
  fc.record(
    {
      serverType: fc.constantFrom("cx23", "cax21", "cpx22", "ccx13"),
      location: fc.constantFrom("fsn1", "nbg1", "hel1", "ash", "hil", "sin"),
      count: fc.integer(counts),
      image: fc.constantFrom("debian-13", "ubuntu-24.04"),
      generation: fc.nat(3),
      skip: fc.array(fc.integer({ min: 1, max: 9 }), { maxLength: 3 }),
      labels: fc.dictionary(fc.constantFrom("a", "example.com/b"), fc.constantFrom("", "x", "1")),
      taints: fc.subarray(["a=b:NoSchedule", "c:NoExecute"]),
    },
    { requiredKeys: ["serverType", "location"] },
  );
const pools = (initial, counts, minKeys) =>
  fc.dictionary(fc.stringMatching(new RegExp(`^${initial}[a-z0-9]{0,8}$`)), pool(counts), {
    minKeys,
    maxKeys: 3,
  });
const specs = fc
  .record({
    controlPlanes: pools("c", { min: 1, max: 3 }, 1),
    workers: pools("w", { min: 0, max: 20 }, 0),
    network: fc.record({
      nodeCidrs: fc.constantFrom(["10.64.0.0/10"], ["100.64.0.0/10"], ["192.168.0.0/16"]),
    }),
    ccm: fc.record({ manageLoadBalancers: fc.boolean() }),
  })
  .map(spec)
  .filter((value) => !problems(value).some((message) => message.includes("Raise the generation")));

test("names are distinct host names, and addresses distinct hosts of the range", () => {
  fc.assert(
    fc.property(specs, (value) => {
      const { nodes } = report(value);
      const [network, prefix] = value.network.nodeCidrs[0].split("/");
      const range = new BlockList();
      range.addSubnet(network, Number(prefix));
      const wanted = Object.values({ ...value.controlPlanes, ...value.workers }).reduce(
        (sum, { count = 1 }) => sum + count,
        0,
      );
      expect(new Set(nodes.map(({ name }) => name)).size).toBe(wanted);
      expect(new Set(nodes.flatMap(({ internalIps }) => internalIps)).size).toBe(wanted);
      for (const { name, internalIps } of nodes) {
        expect(name).toMatch(/^[a-z0-9][a-z0-9-]{0,61}[a-z0-9]$/);
        expect(range.check(internalIps[0])).toBe(true);
        expect(internalIps[0]).not.toMatch(/\.(0|1|255)$/);
      }
    }),
  );
});

test("the order of pools changes nothing", () => {
  const reversed = (record) => Object.fromEntries(Object.entries(record).reverse());
  fc.assert(
    fc.property(specs, (value) => {
      expect(
        report({ ...value, controlPlanes: reversed(value.controlPlanes), workers: reversed(value.workers) }),
      ).toEqual(report(value));
    }),
  );
});

test("removing or shrinking a pool of workers changes no other node", () => {
  fc.assert(
    fc.property(specs, fc.nat(), fc.boolean(), (given, pick, shrink) => {
      const value = { ...given, scheduleOnControlPlanes: false };
      const names = Object.keys(value.workers);
      fc.pre(names.length > 0);
      const name = names[pick % names.length];
      const { [name]: changed, ...others } = value.workers;
      const workers = shrink
        ? { ...others, [name]: { ...changed, count: Math.floor((changed.count ?? 1) / 2) } }
        : others;
      expect(report(value).nodes).toEqual(expect.arrayContaining(report({ ...value, workers }).nodes));
    }),
  );
});

test("k3s takes every node's config: one founder, servers that agree, and all traffic on the node's own address", () => {
  fc.assert(
    fc.property(specs, (value) => {
      const { nodes } = report(value);
      const configs = nodes.map(
        ({ role, k3sConfig }) => new Config(role === "worker" ? "agent" : "server", [stringify(k3sConfig)]),
      );
      const servers = configs.filter(({ role }) => role === "server");
      const founders = servers.filter((config) => config.isOn("cluster-init") && !config.get("server"));
      expect(founders).toHaveLength(1);
      const settings = clusterSettings(founders[0]);
      for (const server of servers) {
        expect(clusterSettings(server)).toEqual(settings);
        expect(server.get("advertise-address")).toBe(server.nodeIps[0]);
      }
      configs.forEach((config, index) => {
        checkNodeFamilies(config, settings);
        expect(config.nodeIps).toEqual(nodes[index].internalIps);
        expect(config.flags("kubelet-arg", {})).toContain(`--node-ip=${nodes[index].internalIps}`);
        expect(config.get("flannel-iface")).toBe("wg-mesh");
        if (config !== founders[0])
          expect(config.get("server")).toBe(`https://${founders[0].nodeIps[0]}:6443`);
      });
    }),
  );
});

test("the CCM, with the planned values, starts and objects to no node; with its defaults it refuses each", () => {
  fc.assert(
    fc.property(specs, (value) => {
      const { nodes, ccmValues } = report(value);
      const env = {
        ...Object.fromEntries(
          Object.entries(ccmValues.env).map(([name, variable]) => [name, variable?.value]),
        ),
        HCLOUD_TOKEN: "x".repeat(64),
      };
      const planned = readSettings(
        Object.entries(ccmValues.args).map(([flag, text]) => `--${flag}=${text}`),
        env,
      );
      for (const { name, internalIps } of nodes) {
        const node = {
          metadata: { name, annotations: { "alpha.kubernetes.io/provided-node-ip": internalIps.join() } },
          spec: { providerID: "hcloud://1" },
          status: {},
        };
        const server = {
          id: 1,
          name,
          server_type: {},
          location: {},
          private_net: [],
          public_net: { ipv4: { ip: "203.0.113.1" }, ipv6: { ip: "" } },
        };
        expect(decide(node, { cloud: [server], robot: [] }, planned)).toBeUndefined();
        expect(() => decide(node, { cloud: [server], robot: [] }, readSettings([], env))).toThrow(
          "failed to get node address",
        );
      }
    }),
  );
});

test("any value anywhere in a spec gives a plan or a refusal, and never a crash", () => {
  const places = [
    ...[
      "name",
      "k3s",
      "workers",
      "controlPlanes",
      "network",
      "ccm",
      "access",
      "ssh",
      "api",
      "timeouts",
      "coordinator",
    ].map((key) => [key]),
    ...["count", "labels", "taints", "skip", "k3sConfig", "image", "location"].map((key) => [
      "workers",
      "eu",
      key,
    ]),
    ...["nodeCidrs", "podCidrs", "serviceCidrs", "ipFamilies"].map((key) => ["network", key]),
    ...["kubelet-arg", "node-label", "node-taint", "node-ip", "service-node-port-range"].map((key) => [
      "k3s",
      "controlPlaneConfig",
      key,
    ]),
    ...[[], ["env"], ["args"], ["env", "HCLOUD_TOKEN"]].map((path) => ["ccm", "values", ...path]),
    ["access", "ssh"],
    ["ssh", "bastion"],
    ["ssh", "authorizedKeys"],
  ];
  const set = (target, [key, ...rest], value) =>
    key === undefined ? value : { ...target, [key]: set(target?.[key], rest, value) };
  fc.assert(
    fc.property(
      fc.constantFrom(...places),
      fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.ipV4(), fc.ipV6()),
      (path, value) => {
        const changed = set(spec(), path, value);
        const found = problems(changed);
        if (found.length === 0) expect(report(changed).nodes.length).toBeGreaterThan(0);
        for (const message of found) expect(message).toMatch(/^\S.*: .+\. .+\.$/s);
      },
    ),
    { numRuns: 500 },
  );
});
