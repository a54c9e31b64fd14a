/** The spec in a `Pulumi.<stack>.yaml`, as Pulumi hands it to the program. */
import path from "node:path";
import { isNode, type Node, type Scalar, visit } from "yaml";
import { defaultClusterName, ROOT_RESOURCE } from "../plan/nodes/pools";
import { formatProblem, type Problem, quote } from "../plan/base/problems";
import { isShallow } from "../review/depth";
import { ENCRYPTED, isMapping, mapValues } from "../plan/base/values";
import { LIMITS, TOO_DEEP } from "./aliases";
import { InputError } from "./input-error";
import type { LocatedSpec } from "./located-spec";
import type { YamlFile } from "./yaml-file";

const STACK_KEYS = ["config", "encryptionsalt", "secretsprovider", "environment"];

export function isStackFile({ document }: YamlFile): boolean {
  return !document.has("k3s") && STACK_KEYS.some((key) => document.has(key));
}

/** Pulumi reads these as numbers and dates, by YAML 1.1, and passes on their value in its own spelling. */
const NUMBER = /^[-+]?(0[xob][\da-f_]+|(\d[\d_]*(\.[\d_]*)?|\.\d+)(e[-+]?\d+)?)$/i;
const DATE = /^\d{4}-\d\d?-\d\d?($|[Tt ]\d)/;

function isRespelled({ type, tag, source = "" }: Scalar): boolean {
  if (type !== "PLAIN" || tag !== undefined) return false;
  return DATE.test(source) || (NUMBER.test(source) && String(Number(source)) !== source);
}

/** The scalars below `root` that would not reach the program as they were typed. */
function respelled(root: Node): Scalar[] {
  const found = new Set<Scalar>();
  visit(root, { Scalar: (key, node) => void (key !== "key" && isRespelled(node) && found.add(node)) });
  return [...found];
}

function withoutCiphertext(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutCiphertext);
  if (!isMapping(value)) return value;
  const secure = Object.keys(value).length === 1 && typeof value.secure === "string";
  return secure ? ENCRYPTED : mapValues(value, withoutCiphertext);
}

function findSpec(file: string, yaml: YamlFile): [key: string, value: unknown] {
  const { config } = yaml.value() as { config: unknown };
  const entries = Object.entries(isMapping(config) ? config : {}).filter(([key]) =>
    /(^|:)cluster$/.test(key),
  );
  // Providers have settings of that name too, such as kubernetes:cluster.
  const maps = entries.filter(([, value]) => typeof value !== "string" || value.trimStart().startsWith("{"));
  const [only, other] = maps;
  if (only && !other) return only;
  const [cause, remedy] = only
    ? [`${maps.map(([key]) => quote(key)).join(" and ")} both hold a spec`, "Keep one"]
    : [
        "the stack has no spec",
        "Write one as a map under config, <project>:cluster; or if it is in a program, give --stack instead of the file",
      ];
  throw new InputError(`${file}:${yaml.lineOf(["config", other?.[0] ?? ""])}: ${cause}. ${remedy}.`);
}

export function specInStackFile(file: string, yaml: YamlFile): LocatedSpec {
  const [key, stored] = findSpec(file, yaml);
  const at = (line: number, message: string): string => `${file}:${line}: ${message}`;
  const node: unknown = yaml.document.getIn(["config", key], true);
  const faults = (isNode(node) ? respelled(node) : []).map((scalar) =>
    at(
      yaml.lineAt(scalar),
      `Pulumi reads ${scalar.source} as a number or a date, and passes it to the program in a different form. ` +
        "Put it in quotes, or write the number in its shortest decimal form.",
    ),
  );
  if (faults.length > 0) throw new InputError(faults.join("\n"));

  let value = withoutCiphertext(stored);
  // `pulumi config set` without --path stores a text.
  if (typeof stored === "string") {
    try {
      value = JSON.parse(stored);
    } catch {
      throw new InputError(
        at(yaml.lineOf(["config", key]), "the spec is a string that is not valid JSON. Write it as a map."),
      );
    }
    if (!isShallow(value, LIMITS.levels))
      throw new InputError(at(yaml.lineOf(["config", key]), `${TOO_DEEP}.`));
  }
  const readable = (problem: Problem): Problem =>
    problem.cause !== "unknown key" && problem.path.reduce(descend, value) === ENCRYPTED
      ? {
          ...problem,
          cause: "this value is encrypted, and the plan needs to read it",
          remedy: "Store it without --secret",
        }
      : problem;
  const [, stack] = /^Pulumi\.(.+)\.(ya?ml|json)$/.exec(path.basename(file)) ?? [];
  return {
    value,
    defaultName: stack && defaultClusterName(ROOT_RESOURCE, stack),
    locate: (problem) => at(yaml.lineOf(["config", key, ...problem.path]), formatProblem(readable(problem))),
  };
}

function descend(value: unknown, key: string | number): unknown {
  return typeof value === "object" && value !== null ? (value as Record<string, unknown>)[key] : value;
}
