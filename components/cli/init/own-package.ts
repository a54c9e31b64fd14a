/** This package as a dependency of a new project. It is in no registry, so a name and a version would not do. */
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import path from "node:path";
import { gzipSync } from "node:zlib";
import { createTar } from "nanotar";
import { InputError } from "../input-error";

/** The same from components/ and from dist/. */
const ROOT = path.resolve(__dirname, "../../..");

export interface Manifest {
  name: string;
  version: string;
  main: string;
  files: string[];
  peerDependencies: Record<string, string>;
  devDependencies: Record<string, string>;
}

export interface Dependency {
  manifest: Manifest;
  /** As package.json has it. */
  source: string;
  /** What the project needs for it, by relative path. */
  files: Record<string, Uint8Array>;
}

function filesBelow(root: string, entry: string): string[] {
  const stats = statSync(path.join(root, entry), { throwIfNoEntry: false });
  if (!stats?.isDirectory()) return stats ? [entry] : [];
  return readdirSync(path.join(root, entry))
    .sort()
    .flatMap((name) => filesBelow(root, `${entry}/${name}`));
}

/**
 * What `npm pack` would make. That command builds first, which an installed copy cannot. A link to the folder would
 * bring a second copy of Pulumi's SDK, and work on this machine only.
 */
function pack(root: string, { main, files }: Manifest): Uint8Array {
  if (!existsSync(path.join(root, main))) {
    throw new InputError(
      `${root} is not built, so it cannot be copied into the project. Run \`npm ci\` there, or give --package.`,
    );
  }
  const entries = ["package.json", "README.md", "LICENSE", ...files]
    .flatMap((entry) => filesBelow(root, entry))
    .map((file) => ({
      name: `package/${file}`,
      data: readFileSync(path.join(root, file)),
      attrs: { mode: statSync(path.join(root, file)).mode & 0o100 ? "755" : "644", mtime: 0 },
    }));
  return gzipSync(createTar(entries));
}

/** The message of a refusal leaves the text out, since a URL may hold a password. */
function givenSource(given: string, folder: string): string {
  if (/^(git\+(https?|ssh|file)|git|https?):\/\//.test(given) && URL.canParse(given)) {
    const { protocol, username, password, search } = new URL(given);
    if (!password && !search && (!username || protocol === "git+ssh:")) return given;
    throw new InputError(
      "--package: the URL has credentials or a query, which would end up in package.json. Remove them, and configure credentials in git or npm.",
    );
  }
  const file = given.replace(/^file:/, "");
  if (/\.(tgz|tar\.gz)$/.test(file) && existsSync(file))
    return `file:${path.relative(folder, file).split(path.sep).join("/")}`;
  throw new InputError(
    "--package: this is neither a tarball that exists nor a URL. Give the file that `npm pack` makes, or git+<URL>#<commit>.",
  );
}

export function ownPackage(given: string | undefined, folder: string, root: string = ROOT): Dependency {
  const manifest = JSON.parse(readFileSync(path.join(root, "package.json"), "utf8")) as Manifest;
  if (given !== undefined) return { manifest, source: givenSource(given, folder), files: {} };
  const tarball = `vendor/${manifest.name}-${manifest.version}.tgz`;
  return { manifest, source: `file:${tarball}`, files: { [tarball]: pack(root, manifest) } };
}
