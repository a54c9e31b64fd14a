import { parse } from "yaml";
import { deriveToken } from "../../components/host/keys";
import { Cluster } from "../../components/index";
import { echoes } from "../../components/k3s/retirement-guard";
import { isSecret, preview, unwrap } from "../mocks";
import { POOL, spec } from "../plan/specs";
import { callOf } from "../steps";

const [TOKEN, SECRET] = ["t".repeat(64), "s".repeat(32)];
const burst = { ...POOL, autoscale: { min: 1, max: 3 }, setupScript: "echo hunter2" };

async function build(changes) {
  const args = spec({ hcloudToken: TOKEN, secret: SECRET, workers: { eu: POOL, burst }, ...changes });
  const { resources } = await preview((opts) => new Cluster("shop", args, opts));
  const named = (pattern, type = "") =>
    resources.find((one) => pattern.test(one.name) && one.type.endsWith(type));
  const byUrn = new Map(resources.map((one) => [one.urn, one]));
  /** All that a destroy deletes after it. */
  const outlasting = (one, found = new Set()) => {
    for (const next of [...one.dependencies, one.parent].flatMap((urn) => byUrn.get(urn) ?? []))
      if (!found.has(next)) outlasting(next, found.add(next));
    return found;
  };
  const call = (pattern) => {
    const { create, stdin } = named(pattern).inputs;
    return callOf({ create: unwrap(create), stdin: unwrap(stdin) });
  };
  return { resources, named, outlasting, call };
}

describe.each([{}, { network: { mode: "private" } }])(
  "a cluster with an autoscaled pool, and %j",
  (changes) => {
    let resources, named, outlasting, call;
    beforeAll(async () => ({ resources, named, outlasting, call } = await build(changes)));

    test("deletes its servers after the control planes and the autoscaler, and before all that they use", () => {
      const servers = named(/^shop-burst-\w+-servers$/);
      expect(JSON.parse(unwrap(servers.inputs.stdin))).toMatchObject({
        action: "delete-group",
        cluster: "shop",
        group: expect.stringMatching(/^shop-burst-/),
      });
      for (const earlier of [
        named(/^shop-main-\w+-1$/, ":Server"),
        named(/^shop-autoscaler$/),
        named(/^shop-autoscaler-stop$/),
      ])
        expect(outlasting(earlier).has(servers)).toBe(true);
      const later = [...outlasting(servers)].map(({ name }) => name);
      const subnet = changes.network ? ["shop-network-load-balancers"] : [];
      expect(later).toEqual(
        expect.arrayContaining([
          "shop-ssh-key",
          "shop-workers",
          "shop-leftovers-sweep",
          expect.stringMatching(/burst-\w+-spread/),
          ...subnet,
        ]),
      );
    });

    test("loses neither the autoscaler nor those servers to a targeted destroy of a worker", () => {
      const worker = named(/^shop-eu-\w+-1$/, ":Server");
      for (const kept of [
        /^shop-autoscaler$/,
        /^shop-autoscaler-stop$/,
        /^shop-burst-\w+-servers$/,
        /^shop-join$/,
      ])
        expect(outlasting(named(kept)).has(worker)).toBe(false);
    });

    test("publishes after the rolling update, and retires last, all but this group", () => {
      const order = ["roll", "publish", "update", "retire"].map((step) =>
        named(new RegExp(`^shop-workers-${step}$`)),
      );
      for (const [at, step] of order.slice(1).entries()) expect(outlasting(step).has(order[at])).toBe(true);
      expect(call(/-retire$/).settings.groups).toEqual(Object.keys(call(/-publish$/).settings.groups));
    });

    test("has no secret in user data or a command's text, and the server token nowhere near these nodes", () => {
      const { nodeConfigs } = JSON.parse(
        unwrap(unwrap(named(/autoscaler-config$/).inputs.stringData)["cluster-config.json"]),
      );
      const [{ cloudInit }] = Object.values(nodeConfigs);
      expect(Object.keys(parse(cloudInit))).toEqual([
        "ssh_deletekeys",
        "ssh_keys",
        "ssh_pwauth",
        "ssh_authorized_keys",
      ]);
      const { create, stdin } = named(/-publish$/).inputs;
      expect([isSecret(create), isSecret(stdin)]).toEqual([false, true]);
      const texts = [cloudInit, create, JSON.stringify(named(/^shop-autoscaler$/).inputs)];
      for (const secret of [TOKEN, "hunter2", deriveToken(SECRET, "agent"), "OPENSSH PRIVATE KEY"])
        expect(texts.join()).not.toContain(secret);
      expect(unwrap(stdin)).toContain(deriveToken(SECRET, "agent"));
      for (const secret of [TOKEN, deriveToken(SECRET, "server")])
        expect(unwrap(stdin)).not.toContain(secret);
      expect(resources.filter(({ type }) => type.endsWith(":Server"))).toHaveLength(2);
    });
  },
);

test("a group's digest follows what its nodes are told, and not its bounds", async () => {
  const digestOf = async (pool, changes) =>
    Object.values(
      (await build({ workers: { burst: { ...burst, ...pool } }, ...changes })).call(/-publish$/).input.groups,
    )[0].digest;
  const first = await digestOf({});
  expect(await digestOf({ autoscale: { max: 9 } })).toBe(first);
  const others = [
    await digestOf({ setupScript: "true" }),
    await digestOf({ packages: ["tree"] }),
    await digestOf({}, { k3s: { files: { "/etc/a": "b" } } }),
    await digestOf({}, { restore: { snapshot: "s" } }),
  ];
  expect(new Set([first, ...others]).size).toBe(5);
});

test("repair alone has the loop and a token, and no autoscaler", async () => {
  const { named, call } = await build({
    workers: { eu: POOL },
    repair: { enabled: true },
    ccm: { enabled: false },
  });
  expect(call(/-publish$/).settings).toMatchObject({ repair: { afterSeconds: 300 }, groups: {} });
  expect(unwrap(named(/^shop-token$/).inputs.stringData)).toEqual({ token: TOKEN });
  expect([named(/autoscaler/), named(/^shop-join$/), named(/-update$/)]).toEqual([
    undefined,
    undefined,
    undefined,
  ]);
});

test("no server is deleted unless the retiring has run for the current groups", () => {
  expect(echoes({ wanted: ["a"], groups: ["g"] }, ["a"], ["g"])).toBe(true);
  expect(echoes({ wanted: ["a"], groups: ["g"] }, ["a"])).toBe(false);
  expect(echoes({ wanted: ["a"] }, ["a"], ["g"])).toBe(false);
});
