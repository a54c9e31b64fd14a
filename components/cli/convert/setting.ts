/** A key of hetzner-k3s's configuration, which remembers what became of it. So no key can be passed over in silence. */
import { parseDocument } from "yaml";
import type { z } from "zod";
import * as f from "../../plan/base/fields";
import { nearMiss, type Path, quote } from "../../plan/base/problems";
import { isMapping } from "../../plan/base/values";

export const Outcome = {
  Mapped: "mapped",
  Secret: "secret",
  /** It has an effect in hetzner-k3s which the spec lacks. */
  Unsupported: "unsupported",
  Unneeded: "unneeded",
  Unknown: "unknown",
} as const;
export type Outcome = (typeof Outcome)[keyof typeof Outcome];

export interface Verdict {
  path: Path;
  outcome: Outcome;
  /** False for one of hetzner-k3s's defaults. */
  inFile: boolean;
  /** Where it is in the spec. */
  to: Path[];
  reason?: string;
}

/** What all settings of one file share. */
export interface Reading {
  /** Values of the wrong kind. No cause quotes one. */
  faults: { path: Path; cause: string }[];
  isSecret: (text: string) => boolean;
}

/** The value of a key that the file leaves to hetzner-k3s. */
const DEFAULT = Symbol("default");

export class Setting {
  private readonly children = new Map<string | number, Setting>();
  private verdict?: Verdict;

  constructor(
    private value: unknown,
    readonly path: Path,
    private readonly reading: Reading,
  ) {}

  /** hetzner-k3s's own samples have "" for "not set". */
  get given(): boolean {
    return this.value != null && this.value !== "";
  }

  get isMap(): boolean {
    return isMapping(this.value);
  }

  at(...keys: string[]): Setting {
    return keys.reduce<Setting>((parent, key) => {
      const mapping = parent.mapping();
      return parent.child(key, Object.hasOwn(mapping, key) ? mapping[key] : undefined);
    }, this);
  }

  entries(): [string, Setting][] {
    return Object.keys(this.mapping())
      .map((key): [string, Setting] => [key, this.at(key)])
      .filter(([key, setting]) => !setting.withheldFor(key));
  }

  /** A single value counts as a list of one. */
  items(): Setting[] {
    if (!Array.isArray(this.value)) return this.given ? [this] : [];
    return this.value.map((item, index) => this.child(index, item)).filter(({ given }) => given);
  }

  /** Nothing if it repeats one of the file's secrets. */
  text(): string | undefined {
    const text = this.rawText();
    return text === undefined || this.withheldFor(text) ? undefined : text;
  }

  /** For a caller that decides by itself what may be copied. */
  rawText(): string | undefined {
    return this.read(f.text, "text");
  }

  texts(): string[] {
    return this.items().flatMap((item) => item.text() ?? []);
  }

  flag(): boolean | undefined {
    return this.read(f.boolean, "true or false");
  }

  number(): number | undefined {
    return this.read(f.integer(0, Number.MAX_SAFE_INTEGER), "a whole number");
  }

  /** Reads a text that is YAML itself, so that its keys are accounted for too. */
  unfold(): this {
    if (typeof this.value !== "string") return this;
    try {
      const document = parseDocument(this.value, { stringKeys: true, logLevel: "silent" });
      if (document.errors.length > 0) this.refuse("valid YAML");
      else this.value = document.toJS();
    } catch {
      this.refuse("valid YAML");
    }
    return this;
  }

  /** `to` is a path in the spec. It may be called again, for a key that reaches several pools. */
  mapped(to: Path, reason?: string): void {
    if (this.verdict?.outcome === Outcome.Mapped) this.verdict.to.push(to);
    else this.decide(Outcome.Mapped, reason, [to]);
  }

  secret(reason: string): void {
    this.decide(Outcome.Secret, reason);
  }

  unsupported(reason: string): void {
    this.decide(Outcome.Unsupported, reason);
  }

  unneeded(reason: string): void {
    this.decide(Outcome.Unneeded, reason);
  }

  /** Has the verdict listed even if the file lacks the key, since hetzner-k3s's default differs from the spec's. */
  orDefault(): this {
    if (!this.given) this.value = DEFAULT;
    return this;
  }

  refuse(expected: string): void {
    this.reading.faults.push({ path: this.path, cause: `this is not ${expected}` });
    this.value = undefined;
  }

  /** Of this key and all below it, once the conversion is done. `known` are the keys that were looked for beside it. */
  verdicts(known?: readonly string[]): Verdict[] {
    const { value, path, verdict } = this;
    const own = (outcome: Outcome, reason: string): Verdict[] => [
      { path, outcome, inFile: true, to: [], reason },
    ];
    if (verdict) return [verdict, ...[...this.children.values()].flatMap((child) => child.decided())];
    if (known !== undefined) {
      const meant = known.length > 0 ? nearMiss(String(path.at(-1)), known) : undefined;
      const hint = meant === undefined ? "" : `. Did you mean ${quote(meant)}?`;
      return own(Outcome.Unknown, `No release of hetzner-k3s that this command knows has this key${hint}`);
    }
    if (value === undefined) return this.decided();
    const keys = typeof value === "object" && value !== null ? Object.keys(value) : [];
    const empty = typeof value === "object" || value === "";
    if (keys.length === 0) return own(Outcome.Unneeded, empty ? "It is empty" : "It has no effect here");
    if (Array.isArray(value)) return value.flatMap((item, index) => this.child(index, item).verdicts());
    const sought = [...this.children.keys()].map(String);
    return [...new Set([...keys, ...sought])].flatMap((key) =>
      this.at(key).verdicts(sought.includes(key) ? undefined : sought),
    );
  }

  private decided(): Verdict[] {
    const below = [...this.children.values()].flatMap((child) => child.decided());
    return this.verdict ? [this.verdict, ...below] : below;
  }

  /** The first verdict stands. */
  private decide(outcome: Outcome, reason: string | undefined, to: Path[] = []): void {
    if (this.given) this.verdict ??= { path: this.path, outcome, inFile: this.value !== DEFAULT, to, reason };
  }

  private withheldFor(text: string): boolean {
    if (!this.reading.isSecret(text)) return false;
    this.secret("It holds what looks like a secret. If it is none, add it to the spec yourself");
    return true;
  }

  private child(key: string | number, value: unknown): Setting {
    const child = this.children.get(key) ?? new Setting(value, [...this.path, key], this.reading);
    this.children.set(key, child);
    return child;
  }

  private mapping(): Record<string, unknown> {
    if (isMapping(this.value)) return this.value;
    if (this.given && this.value !== DEFAULT) this.refuse("a map of keys to values");
    return {};
  }

  private read<T>(field: z.ZodType<T>, expected: string): T | undefined {
    if (!this.given || this.value === DEFAULT) return undefined;
    const { data } = field.safeParse(this.value);
    if (data === undefined) this.refuse(expected);
    return data;
  }
}

/** The one that the file has among a key's names in several releases, the newest first. */
export function either(newest: Setting, ...older: Setting[]): Setting {
  const [chosen = newest, ...others] = [newest, ...older].filter(({ given }) => given);
  for (const other of others) other.unneeded(`${chosen.path.join(".")} takes its place`);
  return chosen;
}
