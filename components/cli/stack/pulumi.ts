import { spawn } from "node:child_process";
import { once } from "node:events";
import { shellWord } from "../../host/shell-word";
import { canAsk } from "../terminal";

/** As a person would type it. */
export function formatPulumi(args: readonly string[]): string {
  return ["pulumi", ...args.map((word) => (/^[\w=.:/+-]+$/.test(word) ? word : shellWord(word)))].join(" ");
}

/** With Pulumi's own display and questions, on standard error. Returns whether it succeeded. */
export async function runPulumi(args: readonly string[]): Promise<boolean> {
  const plain = canAsk() ? [] : ["--non-interactive", "--color=never"];
  // Ctrl-C reaches Pulumi too, which then finishes what it has begun.
  const outlast = (): undefined => undefined;
  process.on("SIGINT", outlast);
  const child = spawn("pulumi", [...args, ...plain], { stdio: ["inherit", process.stderr, "inherit"] });
  const [status] = (await once(child, "exit")) as [number | null];
  process.off("SIGINT", outlast);
  return status === 0;
}
