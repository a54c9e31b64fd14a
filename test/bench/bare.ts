/** What the package is measured against: a program of commands that have no script and no dependency. */
import { chmodSync, mkdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import { build } from "esbuild";
import { Stack } from "../lab/stack";

/** In which an update fills the state, and connects to nothing. */
export async function hollowEnvironment(lab) {
  const folder = path.join(lab.folder, "hollow");
  const outfile = path.join(folder, "pulumi-resource-command");
  const entryPoints = [path.join(__dirname, "hollow-command.ts")];
  await build({
    entryPoints,
    outfile,
    bundle: true,
    platform: "node",
    banner: { js: "#!/usr/bin/env node" },
  });
  chmodSync(outfile, 0o755);
  return {
    PATH: `${folder}:${lab.environment.PATH}`,
    PULUMI_EXPERIMENTAL: "true",
    PULUMI_SKIP_CHECKPOINTS: "true",
  };
}

/** It records no stack traces either. `target` is a host that takes the connections, if they are to be real. */
export async function createBareStack(lab, count, target = { host: "203.0.113.1", privateKey: "key" }) {
  const folder = path.join(lab.folder, "checkout/bare");
  mkdirSync(folder);
  writeFileSync(
    path.join(folder, "Pulumi.yaml"),
    "name: bare\nmain: index.js\nruntime: { name: nodejs, options: { typescript: false } }",
  );
  writeFileSync(
    path.join(folder, "index.js"),
    `const { remote } = require("@pulumi/command");
    const { withoutStackTraces } = require("../dist/pulumi/lean");
    for (let index = 0; index < ${count}; index++) {
      const connection = { ...${JSON.stringify(target)}, user: "root", port: 22, dialErrorLimit: 1, perDialTimeout: 1 };
      withoutStackTraces(() => new remote.Command("bare-" + index, { connection, create: "true" }));
    }`,
  );
  return Stack.create(lab, folder, "bench", {});
}
