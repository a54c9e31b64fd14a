import { readFileSync } from "node:fs";
import path from "node:path";
import { Analyzer } from "@pulumi/pulumi/provider/experimental/analyzer";
import { preview } from "./mocks";
import { ROBOT, spec } from "./plan/specs";

const read = (file) => JSON.parse(readFileSync(file, "utf8"));
const [root, plugin] = [read("package.json"), read("components/package.json")];

describe("Pulumi's analyser", () => {
  let components, typeDefinitions;
  beforeAll(() => {
    const analyzer = new Analyzer(path.resolve("components"), plugin.name, plugin, new Set(["Cluster"]));
    ({ components, typeDefinitions } = analyzer.analyze());
  });

  test("reads every field of the spec, with the topology plain and credentials as inputs", () => {
    const { inputs } = components.Cluster;
    expect(Object.keys(inputs)).toEqual(Object.keys(read("docs/spec.schema.json").properties));
    expect([inputs.workers.plain, inputs.hcloudToken.plain]).toEqual([true, undefined]);
    expect(typeDefinitions.PoolArgs.properties.count).toMatchObject({
      type: "number",
      plain: true,
      optional: true,
    });
    expect(typeDefinitions.NetworkMode.enum.map(({ value }) => value)).toEqual(["mesh", "private"]);
  });

  test("finds the outputs, and no private field among them", () => {
    expect(Object.keys(components.Cluster.outputs).sort()).toEqual([
      "clusterIdentifier",
      "egressAddress",
      "kubeconfig",
      "loadBalancers",
      "networkId",
      "nodes",
      "oidcKubeconfig",
      "peerKubeconfig",
      "peers",
      "publicAddresses",
      "secret",
      "ssh",
      "userKubeconfigs",
    ]);
  });
});

test("the plugin has the package's version and dependencies, and TypeScript to run with", () => {
  expect(plugin.version).toBe(root.version);
  expect(plugin.dependencies).toEqual({
    ...root.dependencies,
    ...root.peerDependencies,
    tsx: root.devDependencies.tsx,
    typescript: root.devDependencies.typescript,
  });
});

test("the plugin refuses Robot servers before it declares anything", async () => {
  const { Cluster } = await import("../components/plugin.ts");
  const args = spec({ robot: { servers: { metal: ROBOT } } });
  const { resources } = await preview(() => {
    expect(() => new Cluster("shop", args)).toThrow(
      "robot.servers: Robot servers and foreign hosts need Pulumi's dynamic providers",
    );
  });
  expect(resources).toEqual([]);
});
