/** Input that a command cannot work with. Its message is all that is printed. */
export class InputError extends Error {}

/** An error's kind and place, without its message, which may quote what was read. */
export function whereFrom(error: unknown): string {
  const { name, stack = "" } = error as Error;
  return `${name} at ${/^ +at .*?([\w-]+\.[jt]s:\d+)/m.exec(stack)?.[1] ?? "an unknown place"}`;
}

/** Left to Node, an unforeseen error would exit with 1, which scripts take for a result. */
export async function reading<T>(source: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof InputError) throw error;
    throw new InputError(
      `${source} has an unexpected format (${whereFrom(error)}). If nobody has edited it, report this as a bug.`,
    );
  }
}
