/** The two Pulumi types of each resource in lifecycles.ts. Stacks hold them in their state, so they cannot change. */
import type * as lifecycles from "./lifecycles";

export type Kind = keyof typeof lifecycles;

export const DYNAMIC_MODULE = "hetzner-k3s";
export const DYNAMIC_PREFIX = `pulumi-nodejs:dynamic/${DYNAMIC_MODULE}:`;
export const PLUGIN_PREFIX = "hetzner-k3s:index:";

/** In TypeScript and JavaScript programs. */
export function dynamicType(kind: Kind): string {
  return DYNAMIC_PREFIX + kind;
}

/** In other languages. */
export function pluginType(kind: Kind): string {
  return PLUGIN_PREFIX + kind;
}
