import * as pulumi from "@pulumi/pulumi";
import type * as lifecycles from "./lifecycles";

type Kind = keyof typeof lifecycles;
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

/** A resource whose lifecycle is one of lifecycles.ts. */
export class RobotResource<Result> extends pulumi.dynamic.Resource {
  declare readonly result: pulumi.Output<Result>;

  constructor(kind: Kind, name: string, inputs: pulumi.Inputs, opts: pulumi.CustomResourceOptions) {
    const provider = providers.get(kind) ?? delegate(kind);
    providers.set(kind, provider);
    const secrets = ["credentials", "ssh"].filter((key) => key in inputs);
    const sealed = Object.fromEntries(secrets.map((key) => [key, pulumi.secret(inputs[key] as unknown)]));
    super(
      provider,
      name,
      { ...inputs, ...sealed, result: undefined },
      { ...opts, additionalSecretOutputs: secrets },
      "hetzner-k3s",
      kind,
    );
  }
}
