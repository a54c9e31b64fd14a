import { USERS } from "../../components/k3s/steps";
import { passes, refuses, stopsWithoutAnswer } from "./world/expect";
import { failure, Host } from "./world/host";

const HOME = "hetzner-k3s-users";
const grant = (subject, more) => ({
  binding: `of:${subject}`,
  kind: "ServiceAccount",
  subject,
  clusterRole: "view",
  ...more,
});
const describeObject = ({ kind, metadata }) =>
  [kind, metadata.namespace, metadata.name].filter(Boolean).join(" ");

/** An API that holds objects, and gives each Secret a token. */
function granting() {
  const host = new Host();
  const api = {
    objects: [
      { kind: "Namespace", metadata: { name: "shop" } },
      { kind: "ClusterRole", metadata: { name: "view" } },
    ],
    deleted: [],
  };
  const inFile = (args) =>
    JSON.parse(`[${host.read(args[args.indexOf("--filename") + 1]).replaceAll("}\n{", "},{")}]`).flatMap(
      ({ items }) => items,
    );
  const drop = (gone) =>
    (api.objects = api.objects.filter((one) => !gone.map(describeObject).includes(describeObject(one))));
  host.fake({
    curl: () => undefined,
    k3s(args) {
      const [verb, kinds] = args.slice(args.findIndex((word) => ["get", "apply", "delete"].includes(word)));
      if (verb === "get")
        return JSON.stringify({
          items: api.objects.filter(({ kind }) => kinds.split(",").includes(`${kind.toLowerCase()}s`)),
        });
      const items = inFile(args);
      drop(items);
      if (verb === "delete") api.deleted.push(...items.map(describeObject));
      else
        api.objects.push(
          ...items.map((one) =>
            one.kind === "Secret" && !api.idle
              ? { ...one, data: { token: btoa(`of.${one.metadata.name}`) } }
              : one,
          ),
        );
      return "";
    },
  });
  const run = (users = { alice: 0 }, grants = Object.keys(users).map((name) => grant(name))) =>
    host.step(USERS, { settings: { timeout: 400, users, grants } });
  return { host, api, run, held: () => api.objects.slice(2).map(describeObject).sort() };
}

test("users and groups get their bindings, in namespaces that are made if need be", async () => {
  const { api, run, held } = granting();
  const grants = [
    grant("alice", { namespaces: ["shop", "new"] }),
    grant("oidc:a/b $(c)", { kind: "Group", binding: "group", clusterRole: "typo" }),
  ];
  const { result, stderr } = await run({ alice: 0 }, grants);
  expect([result, stderr]).toEqual([
    { tokens: { alice: "of.alice.0" } },
    expect.stringContaining("no ClusterRole typo"),
  ]);
  expect(held()).toEqual([
    ...[
      "ClusterRoleBinding group",
      `Namespace ${HOME}`,
      "Namespace new",
      "RoleBinding new of:alice",
      "RoleBinding shop of:alice",
    ],
    ...[`Secret ${HOME} alice.0`, `ServiceAccount ${HOME} alice`],
  ]);
  expect(api.objects.at(-1).subjects).toEqual([
    { apiGroup: "rbac.authorization.k8s.io", kind: "Group", name: "oidc:a/b $(c)" },
  ]);
});

test("what has left the spec is deleted, bindings first, and nothing else; so is the last user", async () => {
  const { api, run, held } = granting();
  await passes(run({ alice: 0, bob: 0 }));
  expect(await passes(run({ bob: 1 }))).toEqual({ tokens: { bob: "of.bob.1" } });
  expect(api.deleted).toEqual([
    "ClusterRoleBinding of:alice",
    `ServiceAccount ${HOME} alice`,
    `Secret ${HOME} alice.0`,
    `Secret ${HOME} bob.0`,
  ]);
  await passes(run({}));
  expect(held()).toEqual([`Namespace ${HOME}`]);
});

test("only objects with this package's label are listed for that, and a cluster without users gets nothing", async () => {
  const { host, run, held } = granting();
  await passes(run({}));
  expect([
    held(),
    host.called(/ get /).map((call) => call.includes("--selector hetzner-k3s/access=true")),
  ]).toEqual([[], [true, true]]);
});

test.each([
  ["k3s get serviceaccounts", "that have left the spec are deleted"],
  ["k3s get namespaces", "lists the namespaces"],
  ["k3s apply", "their bindings are created"],
])("it stops if `%s` fails", (call, message) => {
  const { host, run } = granting();
  host.spoil(call, failure());
  return refuses(run(), message);
});

test("no user is left without a token", () => {
  const { api, run } = granting();
  api.idle = true;
  return refuses(run(), "has given each user a token");
});

stopsWithoutAnswer(["k3s get clusterrolebindings"], () => {
  const { host, api, run } = granting();
  return { host, run: () => run({}), harm: () => api.deleted };
});
