/** With `authentication-config`, k3s stops passing `anonymous-auth=false`, and Kubernetes's default is true. */
import { isMap, parseDocument } from "yaml";
import { filesFor } from "./files";
import { flagsOf, type K3sConfig } from "./merge";
import { hasChange } from "./releases";
import { firstPerPath, type Problem } from "../base/problems";
import type { PlannedNode } from "../nodes/nodes";
import { Role } from "../nodes/pools";
import type { Spec } from "../spec/schema";

const KEY = "kube-apiserver-arg";
const FLAG = "anonymous-auth";
const SINCE = ["1.30.13", "1.31.9", "1.32.5", "1.33.1"];

interface Cluster {
  spec: Spec;
  nodes: readonly PlannedNode[];
}

/** Whether a file has the field `anonymous`. Nothing, if the API server could not read it. */
function decides(content: string): boolean | undefined {
  const { errors, contents } = parseDocument(content);
  if (errors.length > 0 || !isMap(contents)) return undefined;
  return contents.get("anonymous") != null;
}

function fileOf(config: K3sConfig): string | undefined {
  return flagsOf(config, KEY).get("authentication-config");
}

function contentOf(name: string, { k3s }: Spec): unknown {
  return new Map(Object.entries(filesFor(Role.ControlPlane, k3s.files))).get(name)?.content;
}

function hasFlag(config: K3sConfig, { k3s }: Spec): boolean {
  return flagsOf(config, KEY).has(FLAG) || !hasChange(k3s.version, SINCE);
}

function openToAnonymous(name: string): Problem {
  return {
    path: ["k3s", "files", name],
    cause:
      "with authentication-config, the API answers anonymous requests unless that file or a flag forbids it",
    remedy: `Put "anonymous: { enabled: false }" into the file, or add ${FLAG}=false to ${KEY}`,
  };
}

/** What a control plane's `config` lacks for anonymous access to stay off. */
export function authenticationConfig(config: K3sConfig, spec: Spec): K3sConfig {
  const content = contentOf(fileOf(config) ?? "", spec);
  const open = typeof content === "string" && decides(content) === false && !hasFlag(config, spec);
  return open ? { [KEY]: [`${FLAG}=false`] } : {};
}

function checkContent(config: K3sConfig, spec: Spec, name: string, content: string): Problem[] {
  const problem = (cause: string, remedy: string): Problem[] => [
    { path: ["k3s", "files", name], cause, remedy },
  ];
  const flags = flagsOf(config, KEY);
  const oidc = [...flags.keys()].find((flag) => flag.startsWith("oidc-"));
  if (oidc !== undefined)
    return problem(
      `the API server exits if it has both this file and ${oidc}`,
      "Move the oidc- flags into it",
    );
  const decided = decides(content);
  if (decided === undefined)
    return problem("this is not a YAML mapping, so the API server would exit", "Fix the file's YAML");
  if (!decided) return hasFlag(config, spec) ? [] : [openToAnonymous(name)];
  const both = `the API server exits if it has both the field "anonymous" and ${FLAG}`;
  if (!hasChange(spec.k3s.version, SINCE))
    return problem(`${both}, which this release of k3s always passes`, "Remove the field, or upgrade k3s");
  return flags.has(FLAG) ? problem(both, "Remove the flag") : [];
}

/** For any of `k3s.files`, once its content is known. */
export function checkAuthenticationFile({ spec, nodes }: Cluster, name: string, content: string): Problem[] {
  const readers = nodes.filter(({ overrides }) => fileOf(overrides) === name);
  return firstPerPath(readers.flatMap(({ overrides }) => checkContent(overrides, spec, name, content)));
}

export function authenticationFiles({ nodes }: Cluster): string[] {
  return [...new Set(nodes.flatMap(({ overrides }) => fileOf(overrides) ?? []))];
}

export function checkAuthentication(cluster: Cluster): Problem[] {
  return authenticationFiles(cluster).flatMap((name) => {
    const content = contentOf(name, cluster.spec);
    return typeof content === "string" ? checkAuthenticationFile(cluster, name, content) : [];
  });
}

/** For a file that reaches the hosts by other means. */
export function authenticationWarnings({ spec, nodes }: Cluster): Problem[] {
  const unflagged = nodes.filter(({ overrides }) => !hasFlag(overrides, spec));
  return authenticationFiles({ spec, nodes: unflagged })
    .filter((name) => contentOf(name, spec) === undefined)
    .map(openToAnonymous);
}
