import * as pulumi from "@pulumi/pulumi";
import { ComponentProvider, type ComponentProviderOptions } from "@pulumi/pulumi/provider/experimental";

/** The part of a provider that manages custom resources. */
export type CustomResources = Required<
  Pick<pulumi.provider.Provider, "check" | "diff" | "create" | "read" | "update" | "delete">
>;

/** Serves components as Pulumi's own host of source plugins does, and also custom resources, which that host cannot. */
export function hostPlugin(components: ComponentProviderOptions, resources: CustomResources): Promise<void> {
  return pulumi.provider.main(
    Object.assign(new ComponentProvider(components), resources),
    process.argv.slice(2),
  );
}
