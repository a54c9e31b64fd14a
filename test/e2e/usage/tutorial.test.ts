import { readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { CHART_REPOSITORY, CLIENTS, K3S_MIRROR } from "../../lab/addresses";
import { stdoutOf } from "../../lab/run";
import { describeInLab, inventory } from "../harness";
import { codeOn, manual } from "../manual";
import { npm, writeFiles } from "./consumer";

/** Each of the page's hunks is one line of the file, and the lines that go after it. */
function patched(text, diff) {
  return diff.split("@@\n").reduce((program, hunk) => {
    const [anchor, ...added] = hunk.match(/(?<=^[ +]).*/gm);
    expect(program.split("\n")).toContain(anchor);
    return program.replace(anchor, [anchor, ...added].join("\n"));
  }, text);
}

describeInLab("the tutorial", (context) => {
  test("leads from an empty folder to an application behind a load balancer, and back to nothing", async () => {
    const { lab } = context;
    const { shell } = manual(context, "tutorial");
    // The first block is for the token, the address and Pulumi's backend, of which the lab has its own.
    const [, ...blocks] = codeOn("tutorial", "sh");
    const [create, plan, up, look, deploy, destroy, ...others] = blocks.map((block) =>
      block.trim().split("\n"),
    );
    expect(others).toEqual([]);
    let folder = writeFiles(path.join(lab.folder, "clone"), {});
    const env = { MY_IP: CLIENTS.deployer, PULUMI_NODEJS_TRANSPILE_ONLY: "false" };
    async function follow(lines) {
      const printed = [];
      for (const line of lines) {
        if (line.startsWith("cd ")) folder = path.resolve(folder, line.slice(3));
        else if (line === "npm install") await npm(folder, "install", "--ignore-scripts");
        else printed.push(stdoutOf(await shell({ folder }, line, { env }), line));
      }
      return printed;
    }
    const edit = (change) => {
      const file = path.join(folder, "index.ts");
      writeFileSync(file, change(readFileSync(file, "utf8")));
    };

    await follow(create);
    const inLab = `ccm: { repository: "${CHART_REPOSITORY}" }, k3s: { mirror: "${K3S_MIRROR}",`;
    edit((program) => program.replace("k3s: {", inLab));
    expect((await follow(plan))[0].match(/^hello-prod-/gm)).toHaveLength(3);
    await follow(up);
    const [status, , nodes] = await follow(look);
    expect(status).toContain("hello-prod is healthy");
    expect(nodes.match(/ Ready .* 10\.\S+ +203\.0\.113\./g)).toHaveLength(3);

    writeFiles(folder, { "app.ts": codeOn("tutorial", "ts")[0].replace("busybox:1.37", "busybox:lab") });
    edit((program) => patched(program, codeOn("tutorial", "diff")[0]));
    expect((await follow(deploy)).at(-1)).toMatch(/^hello-\w+-\w{5}$/m);
    expect((await lab.cloud.list("load_balancers")).map(({ name }) => name)).toEqual(["hello-prod-lb-web"]);

    await follow(destroy);
    expect(await inventory(lab)).toEqual([]);
  }, 1_500_000);
});
