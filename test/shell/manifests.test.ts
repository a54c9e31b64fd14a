import { readdirSync } from "node:fs";
import { MANIFESTS } from "../../components/k3s/steps";
import { readManifests } from "../../components/plan/k3s/manifests";
import { passes, refuses, stopsWithoutAnswer } from "./world/expect";
import { failure, Host } from "./world/host";

const object = (name, kind = "ConfigMap", metadata, apiVersion = "v1") => ({
  apiVersion,
  kind,
  metadata: { name, ...metadata },
});

/** An API that holds objects by name. A Namespace has no namespace, whatever it is given. */
function applying(...existing) {
  const host = new Host();
  const api = { objects: new Map(existing.map((one) => [one.metadata.name, one])), record: [], deleted: [] };
  function store(one, manager) {
    const namespace = one.kind === "Namespace" ? undefined : (one.metadata.namespace ?? "default");
    api.objects.set(one.metadata.name, {
      ...one,
      metadata: { ...one.metadata, namespace, managedFields: [{ manager }] },
    });
  }
  host.fake({
    curl: () => undefined,
    k3s(args) {
      const after = (flag) => args[args.indexOf(flag) + 1];
      if (args.includes("configmaps")) return JSON.stringify({ items: api.record });
      const file = after("--filename");
      if (args.includes("--dry-run=server")) return api.onDryRun?.() ?? "";
      if (file.endsWith("/manifests")) {
        for (const name of readdirSync(host.path(file)))
          store(JSON.parse(host.read(`${file}/${name}`)), after("--field-manager"));
        return api.onApply?.() ?? "";
      }
      const given = JSON.parse(host.read(file));
      const { name } = given.metadata;
      if (given.apiVersion === "v9") return failure('no matches for kind "ConfigMap" in version "v9"');
      if (args.includes("apply")) return ((api.record = [given]), "");
      if (args.includes("delete")) return (api.objects.delete(name), api.deleted.push(name), "");
      return api.objects.has(name)
        ? JSON.stringify(api.objects.get(name))
        : failure("Error from server (NotFound): it is not found");
    },
  });
  function run(...objects) {
    const read = readManifests(Object.fromEntries(objects.map((one, at) => [`m${at}`, JSON.stringify(one)])));
    return host.step(MANIFESTS, {
      settings: { timeout: 400, objects: [] },
      input: { manifests: read.texts, objects: read.objects },
    });
  }
  return { host, api, run };
}

test("a cluster without manifests is asked once, and gets nothing", async () => {
  const { host, run } = applying();
  await passes(run());
  expect(host.called(/^k3s/)).toEqual([expect.stringContaining("get configmaps")]);
});

test("what has left is deleted, the last first, and nothing else; so is the last object", async () => {
  const { api, run } = applying();
  await passes(run(object("a"), object("b $(c)"), object("d")));
  await passes(run(object("d", "ConfigMap", { namespace: "default" })));
  expect(api.deleted).toEqual(["b $(c)", "a"]);
  await passes(run());
  expect([api.objects.size, api.record[0].data.objects]).toEqual([0, "[]"]);
});

test.each([
  ["was there before", [object("a")], () => undefined],
  ["is marked to be kept", [], ({ metadata }) => (metadata.annotations = { "hetzner-k3s/keep": "true" })],
  ["somebody else has made anew", [], ({ metadata }) => (metadata.managedFields = [{ manager: "helm" }])],
])("an object that %s is never deleted", async (_, existing, meddle) => {
  const { api, run } = applying(...existing);
  await passes(run(object("a")));
  meddle(api.objects.get("a"));
  const { status, stderr } = await run();
  expect([status, api.deleted, stderr]).toEqual([
    0,
    [],
    expect.stringContaining("ConfigMap a has left the manifests and stays"),
  ]);
});

test("an object that is only written differently stays, and is still deleted when it leaves", async () => {
  const { api, run } = applying();
  await passes(
    run(object("a", "Namespace", { namespace: "stray" }), object("b", "Widget", {}, "example.com/v1")),
  );
  await passes(run(object("a", "Namespace"), object("b", "Widget", {}, "example.com/v2")));
  expect(api.deleted).toEqual([]);
  await passes(run(object("a", "Namespace")));
  expect(api.deleted).toEqual(["b"]);
});

test("an object that Kubernetes refuses stops the step at once, and what it applied is deleted later", async () => {
  const { host, api, run } = applying();
  await passes(run(object("old")));
  api.onApply = () => failure('The Service "new" is invalid: spec.ports: Required value');
  await refuses(run(object("new")), 'nothing was deleted: The Service "new" is invalid');
  expect([api.deleted, host.called(/^sleep/)]).toEqual([[], []]);
  await passes(run());
  expect(api.deleted).toEqual(["new", "old"]);
});

test("one that a dry run shows to be invalid keeps all others from being applied", async () => {
  const { api, run } = applying();
  api.onDryRun = () => failure('The Service "b" is invalid: spec.ports: Required value');
  await refuses(run(object("a"), object("b")), "nothing was changed");
  expect(api.objects.size).toBe(0);
});

test("one that was there before is not deleted because its API version was mistyped at first", async () => {
  const { api, run } = applying(object("a"));
  api.onDryRun = () => failure("error parsing it");
  await refuses(run(object("a", "ConfigMap", {}, "v9")), "nothing was changed");
  api.onDryRun = undefined;
  await passes(run(object("a")));
  await passes(run());
  expect(api.deleted).toEqual([]);
});

test("a kind that is not known yet is tried again", async () => {
  const { host, api, run } = applying();
  api.onApply = () => (host.called(/^sleep/).length > 0 ? "" : failure('no matches for kind "Widget"'));
  await passes(run(object("a")));
});

async function leaving() {
  const { host, api, run } = applying();
  await passes(run(object("old")));
  return { host, run: () => run(object("new")), harm: () => api.deleted };
}

test.each([
  ["k3s get configmaps", "the list of applied objects is read"],
  ["k3s get --filename", "says whether an object of the manifests exists"],
  ["k3s config-map.json", "the list of applied objects is stored"],
  ["k3s --field-manager hetzner-k3s-manifests", "the manifests are applied"],
  ["k3s delete", "ConfigMap old is deleted"],
])("it stops if `%s` fails, and ends with that cause and a remedy", async (call, message) => {
  const { host, run, harm } = await leaving();
  host.spoil(call, failure("no route to host"));
  const { stderr } = await refuses(run(), message);
  expect([harm(), stderr.trim().split("\n").slice(-2)]).toEqual([
    [],
    ["Cause: no route to host", expect.stringContaining("Fix that, and run")],
  ]);
});

stopsWithoutAnswer(["k3s get --filename"], leaving, [
  "answers rubbish",
  "answers nothing",
  "answers other JSON",
]);
