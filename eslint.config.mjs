import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";
import ts from "typescript-eslint";

/** Imports point one way, from later layers to earlier ones. */
function mayNotImport(files, group) {
  return {
    files: [files],
    rules: { "no-restricted-imports": ["error", { patterns: [{ group: [...group, "**/test/**"] }] }] },
  };
}

const EFFECTS = ["@pulumi/*", "node:fs", "node:fs/*", "node:child_process"];

export default defineConfig(
  { ignores: ["dist", "coverage"] },
  js.configs.recommended,
  ts.configs.strict,
  { languageOptions: { globals: { process: "readonly" } } },
  {
    files: ["components/**/*.ts", "examples/**/*.ts", "scripts/**/*.ts", "test/lab/**/*.ts"],
    ignores: ["**/*.test.ts"],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { project: "./tsconfig.json", tsconfigRootDir: import.meta.dirname } },
    rules: { "@typescript-eslint/explicit-function-return-type": "error", eqeqeq: ["error", "smart"] },
  },
  {
    // The type checker does not read them, and CI does not run them all.
    files: ["test/**/*.ts"],
    ignores: ["test/lab/**", "test/acceptance/**"],
    languageOptions: { globals: { ...globals.node, ...globals.jest } },
    rules: { "no-undef": "error" },
  },
  { rules: { "@typescript-eslint/no-invalid-void-type": "off" } },
  {
    files: ["test/e2e/programs/**", "components/plugin.js"],
    languageOptions: { sourceType: "commonjs" },
    rules: { "@typescript-eslint/no-require-imports": "off" },
  },
  mayNotImport("components/**", []),
  mayNotImport("components/plan/*", ["../*", ...EFFECTS]),
  mayNotImport("components/plan/*/**", ["../../*", ...EFFECTS]),
  mayNotImport("components/plan/base/**", ["../*", ...EFFECTS]),
  mayNotImport("components/pulumi/**", ["../*/*", "!../plan/*"]),
  mayNotImport("components/host/**", ["../*/*", "!../plan/*", "!../pulumi/*"]),
  // The command line runs these too, without Pulumi.
  mayNotImport("components/checks/**", [
    "../*/*",
    "!../plan/*",
    "!../cloud/api",
    "!../robot/transport",
    "@pulumi/*",
  ]),
  mayNotImport("components/mesh/**", ["../k3s/*", "../cloud/*", "../addons/*", "@pulumi/hcloud"]),
  mayNotImport("components/k3s/**", ["../mesh/*", "../cloud/*", "../addons/*", "@pulumi/hcloud"]),
  mayNotImport("components/link/**", ["../k3s/*", "../cloud/*", "../robot/*", "@pulumi/hcloud"]),
  // A stand-in that shared code with the product would share its mistakes.
  mayNotImport("test/lab/**", ["**/components/**", "pulumi-hetzner-k3s"]),
);
