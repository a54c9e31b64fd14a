/** A kubeconfig on disk, which may be all that its owner has for other clusters. */
import { existsSync, mkdirSync } from "node:fs";
import os from "node:os";
import path from "node:path";
import { isDeepStrictEqual } from "node:util";
import writeFileAtomic from "write-file-atomic";
import { type Document, isMap, isSeq, parse, parseDocument } from "yaml";
import type { Kubeconfig } from "../../k3s/people";
import { InputError } from "../input-error";
import { readText } from "../text-file";

/** The one that kubectl itself would write to. */
export function usualKubeconfig(): string {
  const listed = (process.env.KUBECONFIG ?? "").split(path.delimiter).filter((file) => file !== "");
  return listed.find(existsSync) ?? listed.at(-1) ?? path.join(os.homedir(), ".kube", "config");
}

export async function readIfThere(file: string): Promise<string> {
  return existsSync(file)
    ? readText(path.resolve(file), { expected: "the path of a kubeconfig", megabytes: 20 })
    : "";
}

export async function writePrivately(file: string, text: string): Promise<void> {
  try {
    mkdirSync(path.dirname(file), { recursive: true, mode: 0o700 });
    await writeFileAtomic(file, text, { mode: 0o600 });
  } catch (error) {
    throw new InputError(
      `${file}: cannot be written (${(error as NodeJS.ErrnoException).code}). Give another path.`,
    );
  }
}

const LISTS = ["clusters", "users", "contexts"] as const;

function readDocument(file: string, text: string): Document {
  const document: Document = parseDocument(text.trim() === "" ? "apiVersion: v1\nkind: Config\n" : text, {
    version: "1.1",
  });
  const isList = (key: string): boolean => document.get(key) == null || isSeq(document.get(key));
  if (
    document.errors.length === 0 &&
    isMap(document.contents) &&
    document.get("kind") === "Config" &&
    LISTS.every(isList)
  )
    return document;
  // The parser's message would quote the file.
  throw new InputError(
    `${file}: this is not a valid kubeconfig, and was left as it is. Fix it, or give another with --output.`,
  );
}

export interface Merged {
  text: string;
  /** Whether it had that name for a cluster with another CA, or for a context that leads elsewhere. */
  displaces: boolean;
}

/** Adds the current context of `added`, with its cluster and its user, all under `name`. The rest stays as it is. */
export function mergeKubeconfig(file: string, text: string, added: string, name: string): Merged {
  const document = readDocument(file, text);
  const {
    clusters,
    contexts,
    users,
    "current-context": current,
  } = parse(added, { version: "1.1" }) as Kubeconfig;
  const context = contexts.find((one) => one.name === current)?.context;
  const cluster = clusters.find((one) => one.name === context?.cluster)?.cluster;
  const entries = {
    clusters: { name, cluster },
    users: { name, user: users[0]?.user },
    contexts: { name, context: { ...context, cluster: name, user: name } },
  };
  const held = document.toJS() as Partial<Kubeconfig>;
  const authority = (one: typeof cluster): unknown => one?.["certificate-authority-data"];
  const namesake = held.clusters?.find((one) => one.name === name)?.cluster;
  const taken = LISTS.some((key) => held[key]?.some((one) => one.name === name));
  const kept = held.contexts?.find((one) => one.name === name)?.context.namespace;
  if (kept !== undefined) entries.contexts.context.namespace = kept;
  for (const key of LISTS) {
    const at = held[key]?.findIndex((one) => one.name === name) ?? -1;
    if (!held[key]?.length) document.set(key, document.createNode([entries[key]]));
    else document.setIn([key, at < 0 ? held[key].length : at], document.createNode(entries[key]));
  }
  if (!held["current-context"]) document.set("current-context", name);
  return {
    text: document.toString({ lineWidth: 0 }),
    displaces: taken && !isDeepStrictEqual(authority(namesake), authority(cluster)),
  };
}
