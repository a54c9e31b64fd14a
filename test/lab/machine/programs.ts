/** Puts each program on the lab's PATH: the real one where it is installed, and otherwise its stand-in. */
import { chmodSync, copyFileSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import path from "node:path";
import { build } from "esbuild";
import { KUBERNETES_VERSION } from "./install";
import { findOnPath } from "./requirements";

const LAB = path.join(__dirname, "..");

/** What the lab is made of: each part, and whether it is real. */
export type Parts = [part: string, kind: string][];

const PLUGINS = {
  "pulumi-language-nodejs": ["Pulumi's Node.js language host", "language-host"],
  "pulumi-resource-command": ["command provider", "command"],
  "pulumi-resource-kubernetes": ["kubernetes provider", "kubernetes"],
  "pulumi-resource-hcloud": ["hcloud provider", "hcloud"],
  "pulumi-resource-random": ["random provider", "random"],
} as const;

export function kindOf(real: string | undefined): string {
  return real === undefined ? "stand-in" : `real (${real})`;
}

/** Each program as one file in `<folder>/js`, which starts fast and needs no node_modules. */
async function bundle(folder: string): Promise<void> {
  const entryPoints = {
    daemon: "world/daemon.ts",
    k3s: "stand-ins/k3s/main.ts",
    ccm: "stand-ins/ccm/main.ts",
    autoscaler: "stand-ins/autoscaler/main.ts",
    witness: "witness.ts",
    ...Object.fromEntries(Object.values(PLUGINS).map(([, file]) => [file, `stand-ins/pulumi/${file}.ts`])),
  };
  const external = ["*.node", "cpu-features"];
  await build({
    entryPoints,
    absWorkingDir: LAB,
    outdir: path.join(folder, "js"),
    bundle: true,
    platform: "node",
    external,
    logLevel: "error",
  });
}

export async function preparePrograms(folder: string, tools: string): Promise<Parts> {
  await bundle(folder);
  const bin = path.join(folder, "bin");
  mkdirSync(bin);
  const pulumi = findOnPath("pulumi");
  symlinkSync(pulumi ?? path.join(tools, "bin/pulumi"), path.join(bin, "pulumi"));
  for (const tool of ["kubectl", "helm", "actionlint"])
    symlinkSync(path.join(tools, "bin", tool), path.join(bin, tool));
  // The SDK's own launcher of dynamic providers.
  const launcher = "pulumi-resource-pulumi-nodejs";
  copyFileSync(path.join(LAB, "../../node_modules/@pulumi/pulumi", launcher), path.join(bin, launcher));
  chmodSync(path.join(bin, launcher), 0o755);
  symlinkSync(process.execPath, path.join(bin, "node"));

  const plugins = Object.entries(PLUGINS).map(([program, [part, file]]): Parts[number] => {
    const real = findOnPath(program);
    if (real === undefined) {
      writeFileSync(path.join(bin, program), `#!/usr/bin/env node\nrequire("../js/${file}.js");\n`);
      chmodSync(path.join(bin, program), 0o755);
    }
    return [part, kindOf(real)];
  });
  return [
    ["Debian 12 and 13, systemd, sshd, cloud-init, WireGuard, containerd", "real"],
    [`Kubernetes ${KUBERNETES_VERSION}, etcd, Helm, CNI plugins, SeaweedFS`, "real"],
    ["Pulumi CLI", kindOf(pulumi ?? "3.125.0")],
    ...plugins,
    ["k3s, with flannel", "stand-in"],
    ["Hetzner's Cloud API, Robot and installimage", "stand-in"],
  ];
}
