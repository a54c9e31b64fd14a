import { spawnSync } from "node:child_process";
import { accessSync, constants } from "node:fs";
import path from "node:path";

export function findOnPath(program: string): string | undefined {
  return (process.env.PATH ?? "")
    .split(path.delimiter)
    .map((folder) => path.resolve(folder, program))
    .find((file) => {
      try {
        accessSync(file, constants.X_OK);
        return true;
      } catch {
        return false;
      }
    });
}

export const LAB_NEEDS =
  "The lab needs root on Debian or Ubuntu (x86-64), and micromamba on PATH. It installs the rest.";

/** Why the lab cannot run on this machine, if it cannot. */
export function whyNoLab(): string | undefined {
  if (process.platform !== "linux") return "this is not Linux";
  if (process.getuid?.() !== 0) return "this user is not root";
  if (process.arch !== "x64") return "this machine is not x86-64";
  const missing = ["apt-get", "micromamba"].filter((program) => findOnPath(program) === undefined);
  if (missing.length > 0) return `${missing.join(" and ")} cannot be found`;
  const namespaces = spawnSync("unshare", ["--mount", "--net", "--pid", "--fork", "true"]);
  return namespaces.status === 0 ? undefined : "this user may not create namespaces";
}
