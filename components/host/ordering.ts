import * as pulumi from "@pulumi/pulumi";
import type { Host } from "./host";

/** `value`, for use only once `resources` are up to date. It stays known in a preview. */
export function after<T>(value: pulumi.Input<T>, resources: readonly pulumi.Resource[]): pulumi.Output<T> {
  return pulumi.all(resources.map((resource) => resource.urn)).apply(() => value) as pulumi.Output<T>;
}

/**
 * The same host, on which steps wait for `resources`. The address carries the dependency: the ID
 * triggers replacements, which would then spread from one node to all.
 */
export function hostAfter(host: Host, resources: readonly pulumi.Resource[]): Host {
  return { ...host, address: after(host.address, resources) };
}

/** For `dependsOn`: holds a resource back until `check` has passed, and makes none of its inputs unknown. */
export function passed(check: pulumi.Output<unknown>): pulumi.Output<pulumi.Resource[]> {
  return check.apply(() => []);
}
