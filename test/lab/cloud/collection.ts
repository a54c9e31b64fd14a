import type { Named } from "./project";

/** Starts an action that runs until `work` ends, and returns its description. */
export type StartAction = (command: string, work: Promise<unknown>) => object;

export interface Collection<T extends Named = Named> {
  items(): Iterable<T>;
  describe?(item: T): object;
  /** Returns the new item, and what else the answer holds. */
  create?(body: unknown): [T, object?];
  /** After its name or labels have changed. */
  updated?(item: T): void;
  remove?(item: T): object | undefined;
  act?(item: T, action: string, body: unknown): object | undefined;
}
