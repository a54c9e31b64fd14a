import * as pulumi from "@pulumi/pulumi";
import { DYNAMIC_MODULE, type Kind } from "./kinds";

type Method = (...args: unknown[]) => never;

/**
 * Pulumi stores a dynamic provider's code with each resource, and refreshes and deletes with that copy.
 * This one only loads the installed package, so the state stays small and holds no old fault.
 */
function delegate(kind: Kind): pulumi.dynamic.ResourceProvider {
  const call = (method: string, args: unknown[]): never => {
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- an import would be serialised
    const { createRequire } = require("node:module") as typeof import("node:module");
    const installed = createRequire(process.cwd() + "/")("pulumi-hetzner-k3s/lifecycles") as Record<
      string,
      Record<string, Method>
    >;
    return (installed[kind]?.[method] as Method)(...args);
  };
  return {
    check: (...args) => call("check", args),
    diff: (...args) => call("diff", args),
    create: (...args) => call("create", args),
    read: (...args) => call("read", args),
    update: (...args) => call("update", args),
    delete: (...args) => call("delete", args),
  };
}

/** Serialising takes time, and Pulumi does it once for each provider object. */
const providers = new Map<Kind, pulumi.dynamic.ResourceProvider>();

export class DynamicResource extends pulumi.dynamic.Resource {
  constructor(kind: Kind, name: string, props: pulumi.Inputs, opts: pulumi.CustomResourceOptions) {
    const provider = providers.get(kind) ?? delegate(kind);
    providers.set(kind, provider);
    super(provider, name, props, opts, DYNAMIC_MODULE, kind);
  }
}
