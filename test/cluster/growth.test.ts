import { isDeepStrictEqual } from "node:util";
import * as pulumi from "@pulumi/pulumi";
import { Cluster } from "../../components/index";
import { ifKnown } from "../../components/pulumi/known";
import { stepsInARow } from "../bench/figures";
import { preview } from "../mocks";
import { POOL, spec } from "../plan/specs";

async function resourcesWith(count, mode) {
  const args = spec({
    hcloudToken: "t".repeat(64),
    controlPlanes: { main: { ...POOL, count: 3 } },
    workers: { eu: { ...POOL, count } },
    network: { mode },
    loadBalancers: { web: { location: "fsn1" } },
  });
  const { resources } = await preview((opts) => new Cluster("shop", args, opts));
  return new Map(
    resources
      .filter(({ custom }) => custom)
      .map((resource) => [`${resource.type} ${resource.name}`, resource]),
  );
}

test.each([
  [2, "mesh", 5, ["mesh-admit", "mesh-prune", "workers-admit", "workers-retire", "workers-roll"]],
  [22, "mesh", 5, ["mesh-admit", "mesh-prune", "workers-admit", "workers-retire", "workers-roll"]],
  [2, "private", 5, ["workers-admit", "workers-retire", "workers-roll"]],
])(
  "a worker added to %i in the mode %s has %i resources and 4 logins, and changes only %j",
  async (count, mode, own, changed) => {
    const [before, after] = [await resourcesWith(count, mode), await resourcesWith(count + 1, mode)];
    const added = [...after].filter(([key]) => !before.has(key)).map(([, resource]) => resource);
    expect(added).toHaveLength(own);
    expect(added.filter(({ type }) => type.startsWith("command:remote:"))).toHaveLength(4);
    expect(
      [...before]
        .filter(([key, { inputs }]) => !isDeepStrictEqual(inputs, after.get(key).inputs))
        .map(([, { name }]) => name.replace("shop-", ""))
        .sort(),
    ).toEqual(changed);

    // A component stands for all that it holds, so the state would grow with the square of the nodes.
    const dependencies = await new Promise((resolve) =>
      pulumi.output(added.map(({ opts }) => opts.dependsOn ?? [])).apply(resolve),
    );
    expect(dependencies.flat(Infinity).length).toBeLessThan(20);
    expect(dependencies.flat(Infinity).filter(pulumi.ComponentResource.isInstance)).toEqual([]);

    // So would the time: the SDK searches the whole cluster for each Output that holds a resource.
    const outputs = added
      .flatMap(({ opts }) => [opts.dependsOn].flat(Infinity))
      .filter(pulumi.Output.isInstance);
    expect((await ifKnown(outputs)).flat().length).toBe(0);
  },
);

test.each([
  [2, "mesh", 11],
  [22, "mesh", 11],
  [2, "private", 10],
])("with %i workers in the mode %s, %i SSH steps run in a row", async (count, mode, steps) => {
  expect(stepsInARow([...(await resourcesWith(count, mode)).values()])).toBe(steps);
});
