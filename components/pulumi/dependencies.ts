/**
 * Keeps a resource's dependencies few. The state repeats each for every input that has it, and after a deletion that is
 * refused or fails, the engine walks every path through them, repeats included.
 */
import * as pulumi from "@pulumi/pulumi";

/** Private members of the SDK. */
interface Inner<T> {
  allResources(): Promise<Set<pulumi.Resource>>;
  promise(withUnknowns: true): Promise<T>;
  isKnown: Promise<boolean>;
  isSecret: Promise<boolean>;
}
type Build = new <T>(
  resources: [],
  value: Promise<T>,
  isKnown: Promise<boolean>,
  isSecret: Promise<boolean>,
  allResources: Promise<[]>,
) => pulumi.Output<T>;

const innerOf = <T>(output: pulumi.Output<T>): Inner<T> => output as unknown as Inner<T>;

/** All that each resource's inputs come from, whether or not it names them. */
const sources = new WeakMap<pulumi.Resource, Promise<ReadonlySet<pulumi.Resource>>>();

/** Gathers the dependencies of one resource's inputs. */
export class Dependencies {
  readonly #inputs: Inner<unknown>[] = [];

  /** The same value, as secret and as known as it was. Its dependencies are now in `direct`. */
  take<T>(output: pulumi.Output<T>): pulumi.Output<T> {
    const inner = innerOf(output);
    this.#inputs.push(inner);
    const build = pulumi.Output as unknown as Build;
    return new build([], inner.promise(true), inner.isKnown, inner.isSecret, Promise.resolve([]));
  }

  async #all(): Promise<Set<pulumi.Resource>> {
    const sets = await Promise.all(this.#inputs.map((input) => input.allResources()));
    return new Set(sets.flatMap((set) => [...set]));
  }

  /** For `dependsOn`: those that are not reached through another of them. */
  async direct(): Promise<pulumi.Resource[]> {
    const all = await this.#all();
    const known = await Promise.all(this.#inputs.map(({ isKnown }) => isKnown));
    // Its source was left out by `--target`, which the engine refuses only if the resource names it.
    if (!pulumi.runtime.isDryRun() && known.includes(false)) return [...all];
    const reached = await Promise.all([...all].map(async (resource) => sources.get(resource)));
    for (const set of reached) for (const resource of set ?? []) all.delete(resource);
    return [...all];
  }

  /** Call it with the resource, once that is declared. */
  belongTo(resource: pulumi.Resource): void {
    sources.set(
      resource,
      this.#all().catch(() => new Set()),
    );
  }
}
