import { lstatSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { parse } from "yaml";
import { formatKubeconfig } from "../../components/k3s/kubeconfig";
import { cli, pulumiThatPrints, scratchFolder } from "./run";
import { resourcesOf } from "./state";

const write = scratchFolder();

const admin = (name, authority = "Y2E=") =>
  formatKubeconfig({
    clusterName: name,
    credentials: { authority, user: { "client-key-data": "a2V5" } },
    servers: { one: "192.0.2.1", two: "192.0.2.2" },
    coordinator: "two",
  });
const cluster = (name, authority) => resourcesOf({ name }, { kubeconfig: admin(name, authority) });

function kubeconfig(resources, flags, env) {
  const { PATH } = pulumiThatPrints(write, { version: 3, deployment: { resources } });
  return cli(["kubeconfig", ...flags], { env: { PATH, ...env } });
}

const usersOwn = {
  urn: "urn:pulumi:prod::project::pulumi:providers:kubernetes::own",
  inputs: { kubeconfig: "another" },
};

test.each([
  [[...cluster("a"), usersOwn], [], 0, admin("a")],
  [[...cluster("a"), ...cluster("b")], ["--name", "b"], 0, admin("b")],
  [[...cluster("a"), ...cluster("b")], [], 2, 'The stack has "a", "b". Choose one with --name.\n'],
  [cluster("a").slice(0, -1), [], 2, "The first control plane of a has not started yet. Run `pulumi up`.\n"],
  [[], [], 2, "The stack has no cluster. Run `pulumi up`, or choose another with --stack.\n"],
  [cluster("a"), ["--oidc"], 2, "a has no api.oidc. Add it to the spec, and run `pulumi up`.\n"],
])("case %#", async (resources, flags, status, output) => {
  expect(await kubeconfig(resources, flags)).toMatchObject({ status, output });
});

test("it overwrites a file only when told to, and makes it private", async () => {
  const file = write("existing", "something else");
  expect([(await kubeconfig(cluster("a"), ["--output", file])).status, readFileSync(file, "utf8")]).toEqual([
    2,
    "something else",
  ]);
  await kubeconfig(cluster("a"), ["--output", file, "--yes"]);
  expect([readFileSync(file, "utf8"), statSync(file).mode & 0o777]).toEqual([admin("a"), 0o600]);
});

describe("merging", () => {
  const HOME =
    "\uFEFFkind: Config\r\n# mine\r\ncurrent-context: home\r\nclusters: null\r\nusers: []\r\ncontexts:\r\n- {name: home, context: {cluster: home}}\r\n";
  const merge = (file, resources = cluster("a"), ...flags) =>
    kubeconfig(resources, ["--merge", ...flags], { KUBECONFIG: `/nonexistent:${file}` });

  test("keeps the rest, a link and a chosen namespace, and a second time adds nothing", async () => {
    const file = write("usual", HOME);
    symlinkSync(file, `${file}-link`);
    await merge(`${file}-link`);
    write("usual", readFileSync(file, "utf8").replace("user: a", "user: a\n      namespace: shop"));
    expect((await merge(`${file}-link`)).status).toBe(0);
    expect(parse(readFileSync(file, "utf8"))).toMatchObject({
      "current-context": "home",
      clusters: [{ name: "a", cluster: { server: "https://192.0.2.2:6443" } }],
      contexts: [{ name: "home" }, { name: "a", context: { cluster: "a", user: "a", namespace: "shop" } }],
      users: [{ name: "a", user: { "client-key-data": "a2V5" } }],
    });
    expect([
      readFileSync(file, "utf8").includes("# mine"),
      lstatSync(`${file}-link`).isSymbolicLink(),
    ]).toEqual([true, true]);
  });

  test("asks before it displaces another cluster of that name", async () => {
    const file = write("empty", "");
    await merge(file);
    const before = readFileSync(file, "utf8");
    expect(parse(before)["current-context"]).toBe("a");
    expect([(await merge(file, cluster("a", "b3RoZXI="))).status, readFileSync(file, "utf8")]).toEqual([
      2,
      before,
    ]);
  });

  test.each([
    "kind: Config\nusers: [hush",
    "hush: true",
    "kind: Config\nusers: hush",
    "kind: Config\nusers: [null]",
  ])("leaves %j alone, and does not quote it", async (text) => {
    const file = write("broken", text);
    const { status, output } = await merge(file);
    expect([status, output.includes("hush"), readFileSync(file, "utf8")]).toEqual([2, false, text]);
  });
});
