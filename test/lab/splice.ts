import type net from "node:net";

/** Joins two connections. */
export function splice(a: net.Socket, b: net.Socket): void {
  for (const [from, to] of [
    [a, b],
    [b, a],
  ] as const) {
    from
      .setNoDelay()
      .on("error", () => to.destroy())
      .on("close", () => to.end())
      .pipe(to);
  }
}
