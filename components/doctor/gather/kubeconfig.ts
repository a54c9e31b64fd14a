import { existsSync } from "node:fs";
import os from "node:os";
import path from "node:path";
import { CannotLook } from "../finding";

const LONGEST_PATH = 300;

/** The refusal for a kubeconfig that does not exist, which kubectl takes for an empty one. */
export function missingKubeconfig(flag: string | undefined): CannotLook | undefined {
  const variable = process.env.KUBECONFIG;
  const given = flag || variable || path.join(os.homedir(), ".kube", "config");
  const files = flag ? [flag] : given.split(path.delimiter);
  if (files.some(existsSync)) return undefined;
  const source = flag ? "--kubeconfig" : variable && "KUBECONFIG";
  const remedy =
    'Give the path of one with --kubeconfig. For a stack, "pulumi-hetzner-k3s kubeconfig" prints it';
  // It may be the file's content, keys included.
  if (given.length > LONGEST_PATH || /[\n{]|: /.test(given))
    return new CannotLook(`There is no kubeconfig: ${source} holds something other than a path`, remedy);
  return new CannotLook(
    `There is no kubeconfig at ${given}${source ? `, which ${source} names` : ""}`,
    remedy,
  );
}
