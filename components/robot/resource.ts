/** Declares the resources whose lifecycles are in lifecycles.ts. */
import * as pulumi from "@pulumi/pulumi";
import { DynamicResource } from "./dynamic";
import { dynamicType, type Kind, pluginType } from "./kinds";

export interface RobotResource<Result> extends pulumi.CustomResource {
  readonly result: pulumi.Output<Result>;
}

class PluginResource extends pulumi.CustomResource {
  constructor(kind: Kind, name: string, props: pulumi.Inputs, opts: pulumi.CustomResourceOptions) {
    super(pluginType(kind), name, props, opts);
  }
}

let Declared: typeof DynamicResource | typeof PluginResource = DynamicResource;

/**
 * For the plugin, which serves them itself. Pulumi looks for the code that runs dynamic providers in the consumer's
 * project, which in another language has no Node.js packages.
 */
export function declareAsPluginResources(): void {
  Declared = PluginResource;
}

export function createResource<Result>(
  kind: Kind,
  name: string,
  inputs: pulumi.Inputs,
  opts: pulumi.CustomResourceOptions,
): RobotResource<Result> {
  const secrets = ["credentials", "ssh"].filter((key) => key in inputs);
  const sealed = Object.fromEntries(secrets.map((key) => [key, pulumi.secret(inputs[key] as unknown)]));
  const props = { ...inputs, ...sealed, result: undefined };
  // Otherwise a program that is rewritten in another language would take its servers over again, and then delete the old resources.
  const otherType = Declared === PluginResource ? dynamicType(kind) : pluginType(kind);
  return new Declared(kind, name, props, {
    ...opts,
    aliases: [{ type: otherType }],
    additionalSecretOutputs: secrets,
  }) as RobotResource<Result>;
}
