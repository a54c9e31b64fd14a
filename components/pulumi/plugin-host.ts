import * as pulumi from "@pulumi/pulumi";
import { ComponentProvider, type ComponentProviderOptions } from "@pulumi/pulumi/provider/experimental";
import { sendWarningsTo } from "./plugin-warnings";

/** The part of a provider that manages custom resources. */
export type CustomResources = Required<
  Pick<pulumi.provider.Provider, "check" | "diff" | "create" | "read" | "update" | "delete">
>;

/** The engine may stop the plugin as soon as the last operation has ended. */
function withWarnings(resources: CustomResources, engineAddress: string): CustomResources {
  const arrived = sendWarningsTo(engineAddress);
  return {
    ...resources,
    create: (...args) => resources.create(...args).finally(arrived),
    read: (...args) => resources.read(...args).finally(arrived),
    update: (...args) => resources.update(...args).finally(arrived),
    delete: (...args) => resources.delete(...args).finally(arrived),
  };
}

/** Serves components as Pulumi's own host of source plugins does, and also custom resources, which that host cannot. */
export function hostPlugin(components: ComponentProviderOptions, resources: CustomResources): Promise<void> {
  const args = process.argv.slice(2);
  // It follows the flags for logging and tracing.
  const engineAddress = args.at(-1);
  const served = engineAddress === undefined ? resources : withWarnings(resources, engineAddress);
  return pulumi.provider.main(Object.assign(new ComponentProvider(components), served), args);
}
