import { createHash } from "node:crypto";

export type Mapping = Record<string, unknown>;

/** True for `{...}` as YAML, JSON or an object literal makes it. */
export function isMapping(value: unknown): value is Mapping {
  if (typeof value !== "object" || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/**
 * Has the shape of Pulumi's Output, so it passes for an `Input` although the planner imports no Pulumi.
 * The result of `apply` is `never`, the one type that fits Pulumi's without naming it.
 */
interface OutputLike<T> {
  apply(read: (value: T) => unknown): never;
  get(): T;
}

/** A value that is plain, or only known later. */
export type Deferrable<T> = T | Promise<T> | OutputLike<T>;

/** True for a value that is only known later, such as a Pulumi Output. The planner passes it on unread. */
export function isDeferred(value: unknown): value is object {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !isMapping(value);
}

export function toList(value: unknown): unknown[] {
  if (value === undefined) return [];
  return Array.isArray(value) ? value : [value];
}

/** Entries in key order, so that nothing depends on the order in which a spec was written. */
export function sortedEntries<T>(record: Record<string, T>): [string, T][] {
  return Object.entries(record).sort(([a], [b]) => (a < b ? -1 : 1));
}

export function mapValues<T, U>(
  record: Record<string, T>,
  map: (value: T, key: string) => U,
): Record<string, U> {
  return Object.fromEntries(sortedEntries(record).map(([key, value]) => [key, map(value, key)]));
}

/** The entry of a record that is known to be there. */
export function entry<T>(record: Record<string, T>, key: string): T {
  const value = record[key];
  if (value === undefined) throw new Error(`There is no entry named ${JSON.stringify(key)}.`);
  return value;
}

export function sha256(text: string): string {
  return createHash("sha256").update(text).digest("hex");
}

/** A boolean in any spelling that Go's flags and variables take. */
export function readGoBoolean(text: string): boolean | undefined {
  if (/^(1|t|T|true|True|TRUE)$/.test(text)) return true;
  return /^(0|f|F|false|False|FALSE)$/.test(text) ? false : undefined;
}

/** Stands for a value of a stack's file that the command line has not decrypted. */
export const ENCRYPTED = "<secret>";

/** Whether a field that may be secret, or known only later, can be judged now. */
export function isReadable(value: unknown): value is string {
  return typeof value === "string" && value !== ENCRYPTED;
}
