import { execFile, type ExecFileOptions } from "node:child_process";
import { parseJson } from "../host/definition";

interface Captured {
  failed: boolean;
  stdout: string;
  stderr: string;
}

export function capturePulumi(
  args: readonly string[],
  env: Record<string, string> = {},
  options: ExecFileOptions = {},
): Promise<Captured> {
  // Its look for a newer version would hold every command up where there is no network.
  const all = {
    ...options,
    maxBuffer: Infinity,
    env: { ...process.env, PULUMI_SKIP_UPDATE_CHECK: "true", ...env },
  };
  return new Promise((resolve) =>
    execFile(
      "pulumi",
      [...args, "--non-interactive"],
      { ...all, encoding: "utf8" },
      (error, stdout, stderr) =>
        resolve({
          failed: error !== null,
          stdout,
          stderr: error?.code === "ENOENT" ? "error: pulumi is not on the PATH" : stderr,
        }),
    ),
  );
}

/** What a command of Pulumi's prints, or else a reason that quotes none of it. */
export async function pulumiJson(
  args: readonly string[],
  cwd?: string,
): Promise<{ value: unknown } | { reason: string }> {
  const { failed, stdout, stderr } = await capturePulumi(args, {}, { cwd, timeout: 120_000 });
  const value = failed ? undefined : parseJson(stdout);
  // A backend's URL may hold its password.
  const said = /^error: (.*)/m.exec(stderr)?.[1]?.replace(/:\/\/\S*@/g, "://***@");
  return value === undefined ? { reason: said?.replace(/\.$/, "") ?? "pulumi gave no JSON" } : { value };
}
