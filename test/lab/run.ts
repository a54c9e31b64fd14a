import { spawn } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";

export interface RunOptions {
  input?: string;
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  /** Gets the output as it comes. */
  onOutput?: (text: string) => void;
}

export interface Result {
  status: number;
  stdout: string;
  /** Standard output and standard error, in the order in which they came. */
  output: string;
}

export function attempt(
  [program = "", ...args]: readonly string[],
  options: RunOptions = {},
): Promise<Result> {
  return new Promise((resolve, reject) => {
    const child = spawn(program, args, { cwd: options.cwd, env: options.env });
    const result = { stdout: "", output: "" };
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding("utf8").on("data", (text: string) => {
        if (stream === child.stdout) result.stdout += text;
        result.output += text;
        options.onOutput?.(text);
      });
    }
    // A program may end without reading its input.
    child.stdin.on("error", () => undefined).end(options.input);
    child.on("error", reject).on("close", (status) => resolve({ ...result, status: status ?? -1 }));
  });
}

export function stdoutOf({ status, stdout, output }: Result, what: string): string {
  if (status !== 0) throw new Error(`${what} exited with ${status}:\n${output}`);
  return stdout;
}

/** Returns the standard output, or throws with all output. */
export async function run(command: readonly string[], options?: RunOptions): Promise<string> {
  return stdoutOf(await attempt(command, options), command.join(" ").slice(0, 300));
}

/** Polls until `probe` returns something truthy. What it throws counts as "not yet". */
export async function eventually<T>(
  what: string,
  probe: () => Promise<T> | T,
  seconds = 120,
): Promise<NonNullable<T>> {
  const deadline = Date.now() + seconds * 1000;
  for (;;) {
    let last: unknown;
    try {
      const value = await probe();
      if (value) return value;
    } catch (error) {
      last = error;
    }
    if (Date.now() > deadline)
      throw new Error(`Waited ${seconds} s for ${what}. ${last instanceof Error ? last.message : ""}`);
    await sleep(250);
  }
}
