import { parse } from "yaml";
import { askFirst } from "../terminal";
import { openCluster } from "./cluster";
import type { StackOptions } from "./export";
import { onStack } from "./failures";
import { kubeconfigOf, type Person } from "./kubeconfig";
import { mergeKubeconfig, readIfThere, usualKubeconfig, writePrivately } from "./kubeconfig-file";

export interface KubeconfigOptions extends StackOptions, Person {
  output?: string;
  merge?: boolean;
  yes?: boolean;
}

async function save(file: string, text: string, { yes }: KubeconfigOptions): Promise<void> {
  if (!["", text].includes(await readIfThere(file)))
    await askFirst(`${file} exists, and will be overwritten.`, yes);
  await writePrivately(file, text);
}

async function merge(file: string, text: string, context: string, { yes }: KubeconfigOptions): Promise<void> {
  // Before the file is read for good, since a question may stay open for long.
  if (mergeKubeconfig(file, await readIfThere(file), text, context).displaces)
    await askFirst(`${file} has ${context} for another cluster, which will be overwritten.`, yes);
  await writePrivately(file, mergeKubeconfig(file, await readIfThere(file), text, context).text);
}

export function kubeconfigCommand(options: KubeconfigOptions): Promise<void> {
  return onStack(async () => {
    const cluster = await openCluster(options);
    const text = kubeconfigOf(cluster, options);
    const file = options.output ?? (options.merge ? usualKubeconfig() : undefined);
    if (file === undefined) {
      process.stdout.write(
        options.json ? `${JSON.stringify(parse(text, { version: "1.1" }), null, 2)}\n` : text,
      );
      return;
    }
    const person = options.oidc ? "oidc" : options.user;
    const context = options.merge ? [cluster.name, ...(person ? [person] : [])].join("-") : undefined;
    await (context ? merge(file, text, context, options) : save(file, text, options));
    const told = context
      ? `${file} has the context ${context}. To use it: kubectl config use-context ${context}`
      : `Wrote ${file}.`;
    console.log(options.json ? JSON.stringify({ file, context }) : told);
  });
}
