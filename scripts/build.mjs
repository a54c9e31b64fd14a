// Compiles components/ into dist/, and copies beside it the files that run on hosts.
import { execFileSync } from "node:child_process";
import { chmodSync, cpSync, rmSync } from "node:fs";
import { createRequire } from "node:module";

const tsc = createRequire(import.meta.url).resolve("typescript/bin/tsc");

rmSync("dist", { recursive: true, force: true });
// `npm run typecheck` does the checking, which takes most of the time.
execFileSync(process.execPath, [tsc, "--project", "tsconfig.build.json", "--noCheck"], { stdio: "inherit" });
// What lies directly in components/ and is no folder of source belongs to the plugin for other languages, or to a linter.
const isPlugin = (file) => /^components.(node_modules|[^/\\]*\.\w+)$/.test(file);
cpSync("components", "dist", { recursive: true, filter: (file) => !file.endsWith(".ts") && !isPlugin(file) });
chmodSync("dist/cli/main.js", 0o755);
