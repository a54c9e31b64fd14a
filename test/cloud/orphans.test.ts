import { adoptOrphans, clustersIn, findOrphans } from "../../components/cloud/orphans";

const SERVER = "hcloud:index/server:Server";
const RECORD = {
  urn: "urn:pulumi:prod::p::hetzner-k3s:index:Cluster$random:index/randomId:RandomId::k3s-created-with",
  inputs: { keepers: { name: "shop" } },
};
const OBJECTS = {
  "servers hetzner-k3s/cluster=shop": [
    { id: 1, name: "held" },
    { id: 2, name: "cut-short" },
    { id: 3, name: "unknown" },
  ],
  "firewalls hetzner-k3s/cluster=shop": [{ id: 1, name: "same-id" }],
  "volumes hetzner-k3s/kept-from=shop": [{ id: 9, name: "data" }],
};
const api = {
  list: async (name, { label_selector }) =>
    (OBJECTS[`${name} ${label_selector}`] ?? []).map((one) => ({ labels: {}, ...one })),
};

test("what the state lacks is listed, with the URN of a creation that was cut short", async () => {
  const deployment = {
    resources: [RECORD, { urn: "held", type: SERVER, id: "1" }],
    pending_operations: [
      { type: "creating", resource: { urn: "its-urn", type: SERVER, inputs: { name: "cut-short" } } },
    ],
  };
  expect(clustersIn(deployment)).toEqual(["shop"]);
  expect((await findOrphans(api, "shop", deployment)).map(({ name, urn }) => [name, urn])).toEqual([
    ["cut-short", "its-urn"],
    ["unknown", undefined],
    ["same-id", undefined],
  ]);
});

test("a volume that a destroy marked is listed only once the cluster is gone", async () => {
  const kept = async (resources) =>
    (await findOrphans(api, "shop", { resources })).filter(({ reason }) => reason === "kept");
  expect([await kept([RECORD]), await kept(null)]).toMatchObject([[], [{ kind: "volume", id: 9 }]]);
});

test("an autoscaled server is an orphan only if the stack does not hold its group", async () => {
  const servers = ["shop-burst-1a2b3", "shop-burst-fffff"].map((group, id) => ({
    id,
    name: `${group}-7c`,
    labels: { "hcloud/node-group": group },
  }));
  const resources = [
    RECORD,
    {
      urn: "a",
      type: "hcloud:index/placementGroup:PlacementGroup",
      inputs: { name: "shop-burst-1a2b3-spread" },
    },
    { urn: "b", type: "hcloud:index/firewall:Firewall", inputs: { name: "shop-burst-fffff-spread" } },
  ];
  const list = async (name) => (name === "servers" ? servers : []);
  expect(await findOrphans({ list }, "shop", { resources })).toMatchObject([{ name: "shop-burst-fffff-7c" }]);
});

describe("the mended state", () => {
  const creating = (urn, name, rest) => ({
    type: "creating",
    resource: { urn, type: SERVER, inputs: { name }, ...rest },
  });
  const mend = async (deployment) => adoptOrphans(deployment, await findOrphans(api, "shop", deployment));

  test("gains the latest attempt at each orphan, and keeps all else", async () => {
    const inputs = { name: "cut-short" };
    expect(
      await mend({
        secrets_providers: "same",
        resources: [RECORD],
        pending_operations: [
          creating("a", "cut-short", { parent: "old" }),
          creating("a", "cut-short", { parent: "new" }),
          creating("b", "never-made"),
        ],
      }),
    ).toEqual({
      secrets_providers: "same",
      resources: [RECORD, { urn: "a", type: SERVER, id: "2", parent: "new", inputs, outputs: inputs }],
      pending_operations: [],
    });
  });

  test.each([
    ["puts a replacement before the dependents of the deleted server", true, "2"],
    ["never displaces a server that the stack holds", false, "7"],
  ])("%s", async (_, pendingReplacement, id) => {
    const { resources } = await mend({
      resources: [
        { urn: "a", type: SERVER, id: "7", pendingReplacement },
        { urn: "dependent", id: "d" },
      ],
      pending_operations: [creating("a", "cut-short")],
    });
    expect(resources.map((resource) => resource.id)).toEqual([id, "d"]);
  });
});
