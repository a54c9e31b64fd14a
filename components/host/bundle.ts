/** The runtime: all files that run on hosts, as one archive. */
import { readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { gzipSync } from "fflate";
import { createTar } from "nanotar";
import { sha256 } from "../plan/base/values";
import { RUNTIME_VERSION, STATE_FORMAT } from "./version";

const ROOT = path.join(__dirname, "..");
const FOLDERS = [
  "access",
  "autoscale",
  "cloud",
  "floating",
  "foreign",
  "gateway",
  "host",
  "k3s",
  "link",
  "mesh",
  "robot",
  "volume",
];
const HOST_FILE = /\.(sh|jq|service|timer|conf)$/;

/** A file by its path below components/. A checkout on Windows may have changed its line ends. */
export function readHostFile(name: string): string {
  return readFileSync(path.join(ROOT, name), "utf8").replaceAll("\r\n", "\n");
}

/** Lines keep their numbers, which errors name. */
function withoutComments(text: string): string {
  return text.replace(/^ *#( .*)?$/gm, "");
}

export interface Runtime {
  /** Its version and a digest of its files, as in `3-9f86d081`. */
  id: string;
  /** By path. */
  files: Record<string, string>;
}

function readRuntime(): Runtime {
  const names = FOLDERS.flatMap((folder) =>
    readdirSync(path.join(ROOT, folder))
      .filter((name) => HOST_FILE.test(name))
      .map((name) => `${folder}/${name}`),
  ).sort();
  const files = Object.fromEntries(names.map((name) => [name, withoutComments(readHostFile(name))]));
  const id = `${RUNTIME_VERSION}-${sha256(JSON.stringify(files)).slice(0, 8)}`;
  const version = `RUNTIME=${id} RUNTIME_VERSION=${RUNTIME_VERSION} STATE_FORMAT=${STATE_FORMAT}\n`;
  return { id, files: { ...files, "host/version.sh": version } };
}

let cached: Runtime | undefined;

export function runtime(): Runtime {
  return (cached ??= readRuntime());
}

/** nanotar pads to a whole record, which may leave fewer than the two empty blocks that tar expects. */
const END_OF_ARCHIVE = Buffer.alloc(1024);

const archives = new Map<string, Buffer>();

/**
 * The runtime, or only the files named, as a .tar.gz. It is compressed in JavaScript, since zlib's output differs
 * between machines and a preview would show that. package.json pins both libraries for the same reason.
 */
export function bundle(only?: readonly string[]): Buffer {
  const key = String(only);
  let packed = archives.get(key);
  if (packed === undefined) {
    const files = Object.entries(runtime().files)
      .filter(([name]) => only?.includes(name) ?? true)
      .map(([name, data]) => ({ name, data }));
    const archive = createTar(files, { attrs: { mode: "755", uid: 0, gid: 0, mtime: 0 } });
    packed = Buffer.from(gzipSync(Buffer.concat([archive, END_OF_ARCHIVE]), { level: 9, mtime: 0 }));
    archives.set(key, packed);
  }
  return packed;
}
