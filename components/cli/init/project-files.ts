/** The files of a new project. Whatever a user typed reaches them through a serialiser. */
import { isMapping, type Mapping } from "../../plan/base/values";
import type { Answers } from "./options";
import type { Dependency } from "./own-package";
import { stackYaml, toYaml } from "./spec-yaml";

export type Files = Record<string, string | Uint8Array>;

const GITIGNORE = "node_modules/\n/kubeconfig*\n";

const TSCONFIG = {
  compilerOptions: {
    strict: true,
    target: "es2020",
    module: "commonjs",
    moduleResolution: "node",
    esModuleInterop: true,
    skipLibCheck: true,
    noEmit: true,
  },
  include: ["*.ts"],
};

function toJson(value: unknown): string {
  return `${JSON.stringify(value, null, 2)}\n`;
}

/** An object literal. Its keys are the spec's own, which are identifiers. */
function toLiteral(value: unknown, indent = ""): string {
  if (Array.isArray(value)) return `[${value.map((item) => toLiteral(item)).join(", ")}]`;
  if (!isMapping(value)) return JSON.stringify(value);
  const fields = Object.entries(value).map(([key, item]) => `${key}: ${toLiteral(item, `${indent}  `)}`);
  if (!Object.values(value).some(isMapping)) return `{ ${fields.join(", ")} }`;
  return ["{", ...fields.map((field) => `${indent}  ${field},`), `${indent}}`].join("\n");
}

function program(project: string, spec: Mapping): string {
  return `import { Cluster } from "pulumi-hetzner-k3s";

// Every field is described in node_modules/pulumi-hetzner-k3s/docs/reference.md.
const cluster = new Cluster(${toLiteral(project)}, ${toLiteral(spec)});

// Give what you put into the cluster these options: { provider: cluster.provider, deletedWith: cluster.founding }

export const kubeconfig = cluster.kubeconfig;
export const clusterIdentifier = cluster.clusterIdentifier;
export const nodes = cluster.nodes;
export const sshPrivateKey = cluster.ssh.privateKey;
export const sshKnownHosts = cluster.ssh.knownHosts;
export const secret = cluster.secret;
`;
}

export function projectFiles(
  { format, project, stack }: Answers,
  spec: Mapping,
  { manifest, source, files }: Dependency,
): Files {
  const description = "A k3s cluster on Hetzner";
  const common = {
    name: project.toLowerCase(),
    private: true,
    main: format === "config" ? "index.js" : "index.ts",
    dependencies: { ...manifest.peerDependencies, [manifest.name]: source },
  };
  if (format === "config") {
    const runtime = { name: "nodejs", options: { typescript: false } };
    return {
      "Pulumi.yaml": toYaml({ name: project, description, runtime }),
      [`Pulumi.${stack}.yaml`]: stackYaml(project, spec),
      "package.json": toJson(common),
      "index.js": 'module.exports = require("pulumi-hetzner-k3s/stack");\n',
      ".gitignore": GITIGNORE,
      ...files,
    };
  }
  // Without a compiler of the project's own, Pulumi uses one that is too old for this package's types.
  const { typescript, "@types/node": nodeTypes } = manifest.devDependencies;
  return {
    "Pulumi.yaml": toYaml({ name: project, description, runtime: "nodejs" }),
    "package.json": toJson({ ...common, devDependencies: { "@types/node": nodeTypes, typescript } }),
    "tsconfig.json": toJson(TSCONFIG),
    "index.ts": program(project, spec),
    ".gitignore": GITIGNORE,
    ...files,
  };
}
