/** The spec while it is being put together. */
import { quote as shellQuote } from "shlex";
import { formatPath, type Path } from "../../plan/base/problems";
import { isMapping, type Mapping } from "../../plan/base/values";
import type { Setting } from "./setting";

export interface SecretToSet {
  /** In the stack's configuration. */
  key: string;
  command: string;
  /** What to give it. */
  value: string;
}

/** Not an assignment, with which a key of `__proto__` would be lost. */
function define(parent: Mapping, key: string | number, value: unknown): void {
  Object.defineProperty(parent, key, { value, enumerable: true, writable: true, configurable: true });
}

export class Draft {
  readonly spec: Mapping = {};
  readonly secrets: SecretToSet[] = [
    {
      key: "hcloud:token",
      command: "pulumi config set --secret hcloud:token",
      value: "the Cloud API's token",
    },
  ];

  /** Nothing is set for `undefined`. */
  set(path: Path, value: unknown): void {
    if (value === undefined) return;
    const parent = path.slice(0, -1).reduce((outer: Mapping, key) => {
      if (!Object.hasOwn(outer, key) || !isMapping(outer[key])) define(outer, key, {});
      return outer[key] as Mapping;
    }, this.spec);
    define(parent, path.at(-1) ?? "", value);
  }

  /** Sets a value, and records where it came from. */
  map(from: Setting, path: Path, value: unknown, reason?: string): void {
    if (value === undefined) return;
    this.set(path, value);
    from.mapped(path, reason);
  }

  /** Like `map`, with hetzner-k3s's default for a value that the file lacks. */
  carry(from: Setting, path: Path, value: unknown, reason?: string): void {
    this.map(from.orDefault(), path, value, reason);
  }

  /** Lists the command that supplies a field, and returns that in a sentence. `file` is for a value of several lines. */
  askFor(path: Path, value: string, file?: string): string {
    const key = formatPath(["cluster", ...path]);
    const command = `pulumi config set --secret --path ${shellQuote(key)}${file ? ` < ${file}` : ""}`;
    this.secrets.push({ key, command, value });
    return `Set ${key} as a secret`;
  }
}

export interface Conversion {
  root: Setting;
  draft: Draft;
  /** From before 2.0, whose defaults differ. */
  legacy: boolean;
  isSecret: (text: string) => boolean;
}
