import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import path from "node:path";
import { CHART_REPOSITORY, CLIENTS, K3S_MIRROR } from "../../lab/addresses";
import { eventually, stdoutOf } from "../../lab/run";
import { Stack } from "../../lab/stack";
import { cli, describeInLab, getJson, isReady, up } from "../harness";
import { npm } from "./consumer";

describeInLab("the projects that `init` writes", (context) => {
  const SMALL = [
    "--control-planes",
    "1",
    "--workers",
    "0",
    "--control-plane-type",
    "cx23",
    "--allow-ssh",
    CLIENTS.deployer,
  ];
  const at = (...names) => path.join(context.lab.folder, ...names);
  const init = async (name, ...flags) =>
    stdoutOf(await cli(context.lab, { folder: at() }, ["init", name, ...SMALL, ...flags]), "init");

  test("the one in TypeScript installs and deploys, and the commands work on its program", async () => {
    const { lab } = context;
    expect(await init("shop")).toContain("Monthly cost");
    await npm(at("shop"), "install", "--ignore-scripts");
    const program = readFileSync(at("shop/index.ts"), "utf8");
    const inLab = `ccm: { repository: "${CHART_REPOSITORY}" }, k3s: { mirror: "${K3S_MIRROR}",`;
    writeFileSync(at("shop/index.ts"), program.replace("k3s: {", inLab));
    const stack = await Stack.create(lab, at("shop"), "prod", {});
    const { nodes } = JSON.parse(stdoutOf(await cli(lab, stack, ["plan", "--json"]), "plan"));
    expect(await lab.servers()).toEqual([]);
    await up(stack);
    await stack.outputs();
    const [{ name }] = nodes;
    expect(isReady(await getJson(stack, "node", name))).toBe(true);
    await eventually("a healthy cluster", async () => stdoutOf(await cli(lab, stack, ["status"]), "status"));
    expect(await cli(lab, stack, ["replace", name, "--yes"])).toMatchObject({
      status: 1,
      stdout: expect.stringMatching(/count: 2\nThen set this, and run it again:\n.*count: 1\n.*skip: \[1\]/),
    });
  });

  test("the one with a stack's configuration gets to its cluster", async () => {
    await init("blog", "--format", "config");
    symlinkSync(at("shop/node_modules"), at("blog/node_modules"));
    const folder = at("blog");
    stdoutOf(
      await context.lab.attempt("deployer", ["pulumi", "stack", "init", "prod"], { cwd: folder }),
      "stack init",
    );
    expect(stdoutOf(await cli(context.lab, { folder }, ["plan"]), "plan")).toMatch(
      /^blog-prod-\S+ +controlPlane/m,
    );
  });
});
