/** Files and processes on the host. */
import { type ChildProcess, spawn } from "node:child_process";
import { existsSync, mkdirSync, openSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import path from "node:path";

export const DATA = "/var/lib/rancher/k3s";
export const TOOLS = "/opt/lab/tools";

/** Returns the path. The file is replaced in one move, since k3s may be stopped at any moment and must start again. */
export function write(file: string, content: string | object): string {
  mkdirSync(path.dirname(file), { recursive: true });
  const part = `${file}.${process.pid}`;
  writeFileSync(part, typeof content === "string" ? content : JSON.stringify(content), { mode: 0o600 });
  renameSync(part, file);
  return file;
}

export function read(file: string): string {
  return readFileSync(file, "utf8");
}

/** What the file holds; at first, what `make` gives. */
export function keep(file: string, make: () => string): string {
  return read(existsSync(file) ? file : write(file, make()));
}

export function fatal(message: string): never {
  console.error(`level=fatal msg=${JSON.stringify(message)}`);
  process.exit(1);
}

/** Starts a part of k3s. As in the one real process, none outlives another. */
export function embed(program: string, flags: readonly string[], log?: string): ChildProcess {
  const output = log === undefined ? "inherit" : openSync(write(log, ""), "a");
  const file = existsSync(`${TOOLS}/bin/${program}`) ? `${TOOLS}/bin/${program}` : program;
  const child = spawn("setpriv", ["--pdeathsig", "KILL", file, ...flags], {
    stdio: ["ignore", output, output],
    env: { PATH: process.env.PATH },
  });
  return child.on("exit", (status) => fatal(`${program} exited with ${status}`));
}
