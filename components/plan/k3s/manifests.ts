/** The user's own YAML. It is read here only to name its objects: kubectl gets the text as it was written. */
import { LineCounter, parseAllDocuments } from "yaml";
import { z } from "zod";
import { type Path, type Problem, quote } from "../base/problems";
import { isDeferred, isMapping, sortedEntries } from "../base/values";

/** The state holds the text twice, and a step's command holds the names. */
const [MOST_BYTES, MOST_OBJECTS] = [2_000_000, 500];

const word = z.string().regex(/^[^\p{Cc}]{1,253}$/u);

export const objectReference = z.object({
  apiVersion: word,
  kind: word,
  metadata: z.object({ namespace: word.optional(), name: word }),
});
export type ObjectReference = z.output<typeof objectReference>;

/** As in `Deployment.apps shop/web`. It is the same for every version of the API. */
export function titleOf({
  apiVersion,
  kind,
  metadata: { namespace = "default", name },
}: ObjectReference): string {
  const type = [kind, ...apiVersion.split("/").slice(0, -1)].join(".");
  return `${type} ${namespace === "default" ? "" : `${namespace}/`}${name}`;
}

export interface Manifests {
  /** By name. */
  texts: Record<string, string>;
  objects: ObjectReference[];
  problems: Problem[];
}

const texts = z.record(z.string(), z.string().nullable()).nullish();
const secretData = z.object({ data: texts, stringData: texts });

/** No message repeats any of the text, which may hold a secret. */
function readObject(value: unknown, place: string, path: Path): ObjectReference | Problem {
  // To Kubernetes, a namespace that is left empty is none.
  if (isMapping(value) && isMapping(value.metadata) && !value.metadata.namespace)
    delete value.metadata.namespace;
  const { data, error } = objectReference.safeParse(value);
  if (data === undefined) {
    const missing = error.issues.map((issue) => issue.path.join(".") || "apiVersion, kind and metadata.name");
    const remedy =
      "Give the YAML of Kubernetes objects itself, not a file name or a URL, and a name for each";
    return { path, cause: `${place} has no valid ${missing.join(", ")}`, remedy };
  }
  // The API server's own error would quote the value.
  if (data.apiVersion === "v1" && data.kind === "Secret" && !secretData.safeParse(value).success)
    return {
      path,
      cause: `${titleOf(data)} has a value that is not text`,
      remedy: "Put the value in quotes",
    };
  return data;
}

function readText(text: string, path: Path): (ObjectReference | Problem)[] {
  const lineCounter = new LineCounter();
  const options = {
    lineCounter,
    prettyErrors: false,
    merge: true,
    uniqueKeys: false,
    logLevel: "silent",
  } as const;
  const found = parseAllDocuments(text, options).flatMap((document) => {
    const lineOf = (offset: number): string => `line ${lineCounter.linePos(offset).line}`;
    const place = `the document at ${lineOf(document.contents?.range[0] ?? 0)}`;
    const invalid = (where: string): Problem[] => [
      { path, cause: `${where} is not valid YAML`, remedy: "Check its indentation, quotes and aliases" },
    ];
    const [error] = document.errors;
    if (error) return invalid(lineOf(error.pos[0]));
    let value: unknown;
    try {
      value = document.toJS();
    } catch {
      return invalid(place);
    }
    const items: unknown[] =
      isMapping(value) && String(value.kind).endsWith("List") && Array.isArray(value.items)
        ? value.items
        : [value];
    return items.filter((item) => item != null).map((item) => readObject(item, place, path));
  });
  // A file that failed to load would otherwise delete all that it held.
  return found.length > 0
    ? found
    : [{ path, cause: "this holds no object", remedy: "Remove the entry, or fill it" }];
}

function checkSize(count: number, most: number, unit: string): Problem[] {
  const remedy = "Install large applications with a Helm chart, or with Pulumi's Kubernetes provider";
  return count > most
    ? [{ path: ["manifests"], cause: `they have ${count} ${unit}, and the limit is ${most}`, remedy }]
    : [];
}

/** An entry that is an Output is passed over. */
export function readManifests(given: Record<string, unknown>): Manifests {
  const known = sortedEntries(given).flatMap(([name, text]): [string, string][] =>
    typeof text === "string" ? [[name, text.replace(/^\uFEFF/, "").replaceAll("\r\n", "\n")]] : [],
  );
  const problems = [
    ...Object.keys(given)
      .filter((name) => !/^[a-zA-Z0-9][\w.-]{0,62}$/.test(name))
      .map((name) => ({
        path: ["manifests", name],
        cause: `${quote(name)} is not a valid name`,
        remedy: 'Use at most 63 letters, digits, "-", "_" and "."',
      })),
    ...Object.entries(given)
      .filter(([, text]) => typeof text !== "string" && !isDeferred(text))
      .map(([name]) => ({
        path: ["manifests", name],
        cause: "this Output has no text, and its objects would be deleted",
        remedy: "Check where it comes from, or remove the entry",
      })),
    ...checkSize(
      known.reduce((sum, [, text]) => sum + Buffer.byteLength(text), 0),
      MOST_BYTES,
      "bytes",
    ),
  ];
  const objects = new Map<string, ObjectReference>();
  for (const [name, text] of problems.length > 0 ? [] : known) {
    const path = ["manifests", name];
    for (const found of readText(text, path)) {
      if ("cause" in found) problems.push(found);
      else if (!objects.has(titleOf(found))) objects.set(titleOf(found), found);
      else problems.push({ path, cause: `${titleOf(found)} is in the manifests twice`, remedy: "Keep one" });
    }
  }
  problems.push(...checkSize(objects.size, MOST_OBJECTS, "objects"));
  return { texts: Object.fromEntries(known), objects: [...objects.values()], problems };
}
