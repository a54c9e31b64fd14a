import { InputError } from "./input-error";

/** Questions go to standard error, so that a result can be piped. */
export const PROMPT = { output: process.stderr };

export function canAsk(): boolean {
  return process.stdin.isTTY && process.stderr.isTTY;
}

/** Says what is about to happen, and throws unless the user agrees. */
export async function askFirst(what: string, yes: boolean | undefined): Promise<void> {
  console.error(what);
  if (yes) return;
  if (!canAsk())
    throw new InputError("Nothing was changed. There is no terminal to ask on, so confirm with --yes.");
  const { default: confirm } = await import("@inquirer/confirm");
  // It rejects on Ctrl-C.
  const agreed = await confirm({ message: "Continue?", default: false }, PROMPT).catch(() => false);
  if (!agreed) throw new InputError("Nothing was changed.");
}
