import * as pulumi from "@pulumi/pulumi";

/** `value`, for use only once `resources` are up to date. It stays known in a preview. */
export function after<T>(value: pulumi.Input<T>, resources: readonly pulumi.Resource[]): pulumi.Output<T> {
  return pulumi.all(resources.map((resource) => resource.urn)).apply(() => value) as pulumi.Output<T>;
}

/** For `dependsOn`: holds a resource back until `check` has passed, and makes none of its inputs unknown. */
export function passed(check: pulumi.Output<unknown>): pulumi.Output<pulumi.Resource[]> {
  return check.apply(() => []);
}

/**
 * `opts`, with more in `dependsOn`. `mergeOptions`, which every provider's SDK calls, turns a bare promise into an Output,
 * and all that an Output's value refers to, here the whole cluster, is searched for unknowns. A list within a list is left alone.
 */
export function alsoDependingOn(
  opts: pulumi.CustomResourceOptions,
  more: Promise<pulumi.Resource[]>,
): pulumi.CustomResourceOptions {
  return { ...opts, dependsOn: [opts.dependsOn ?? [], more] as unknown as pulumi.Resource[] };
}

/** The SDK has no public way to see that an Output has no value. */
interface Unwrappable {
  promise(withUnknowns: true): Promise<unknown>;
}

/**
 * A resource's output, with "absent" as a known `undefined`. The SDK makes an absent output unknown, in a preview
 * and for a resource that was skipped, and `apply` then silently does not run. The result is not secret.
 */
export function orAbsent<T>(output: pulumi.Output<T>): pulumi.Output<T | undefined> {
  return pulumi.output((output as unknown as Unwrappable).promise(true)) as pulumi.Output<T | undefined>;
}

/** `value`, with no tie to the resources that it comes from. The result is not secret. */
export function withoutDependencies<T>(value: pulumi.Input<T>): pulumi.Output<T> {
  return orAbsent(pulumi.output(value)) as pulumi.Output<T>;
}

/** Whether `protect` applies, set on the resource or inherited. The SDK has no public way to ask. */
export function isProtected(resource: pulumi.Resource): boolean {
  return (resource as { __protect?: boolean }).__protect === true;
}

/** For a resource's options. `protect: false` would override what it inherits. */
export function protectIf(wanted: boolean | undefined): { protect?: true } {
  return wanted ? { protect: true } : {};
}
