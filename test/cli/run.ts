import { chmodSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import os from "node:os";
import path from "node:path";
import { attempt } from "../lab/run";

/** A folder for a test file's inputs. Returns what writes a file there, and gives its path. */
export function scratchFolder() {
  const folder = mkdtempSync(path.join(os.tmpdir(), "inputs-"));
  afterAll(() => rmSync(folder, { recursive: true }));
  return (name, content) => {
    writeFileSync(path.join(folder, name), content);
    return path.join(folder, name);
  };
}

/** With none of this machine's credentials. */
export function cli(args, { env = {}, input } = {}) {
  return attempt([process.execPath, "--import", "tsx", "components/cli/main.ts", ...args], { env, input });
}

/** A PATH whose only program is a `pulumi` that prints this, and records its arguments. */
export function pulumiThatPrints(write, value) {
  const script = `#!/bin/sh\necho "$@" >"$0.arguments"\nIFS= read -r line <"$0.json"; printf %s "$line"\n`;
  const file = write("pulumi", script);
  write("pulumi.json", JSON.stringify(value));
  chmodSync(file, 0o755);
  return { PATH: path.dirname(file), arguments: () => readFileSync(`${file}.arguments`, "utf8").trim() };
}
