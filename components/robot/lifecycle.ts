/** What the lifecycles of this folder have in common. They run in a provider, which may be without the program. */
import { isDeepStrictEqual } from "node:util";
import type * as pulumi from "@pulumi/pulumi";
import { hasProviderCode, withoutProviderCode } from "../pulumi/dynamic";

/** The inputs as they were last applied, or as a refresh found them, and what came of them. */
export type State<Inputs, Result> = Inputs & { result: Result };

export interface Lifecycle<Inputs, Result> {
  /** For messages. */
  subject(inputs: Inputs): string;
  /** Changes that are refused, in a preview too. */
  refuse?(olds: Inputs, news: Inputs): pulumi.dynamic.CheckFailure[];
  /** Creates, or with `olds` updates. It can always run again. A result with an `id` gives the resource that ID. */
  apply(inputs: Inputs, olds?: State<Inputs, Result>): Promise<Result>;
  /** The inputs that have drifted, with their real values; `undefined` if the thing is gone. */
  drift?(state: State<Inputs, Result>): Promise<Partial<Inputs> | undefined>;
  remove?(state: State<Inputs, Result>): Promise<void>;
}

export type LifecycleProvider = Required<Omit<pulumi.dynamic.ResourceProvider, "configure">>;

/** No change is a replacement. */
export function toProvider<Inputs extends object, Result>(
  lifecycle: Lifecycle<Inputs, Result>,
): LifecycleProvider {
  type Stored = State<Inputs, Result>;
  const naming = <T>(inputs: Inputs, work: Promise<T> | undefined): Promise<T | undefined> =>
    Promise.resolve(work).catch((error: Error) =>
      Promise.reject(new Error(`${lifecycle.subject(inputs)}: ${error.message}`)),
    );
  // Pulumi cannot store an `undefined`, and would fail after the work is done.
  const apply = async (inputs: Inputs, olds?: Stored): Promise<unknown> =>
    JSON.parse(JSON.stringify(await naming(inputs, lifecycle.apply(inputs, olds))));
  const own = (values: object): object => ({ ...withoutProviderCode(values), result: undefined });
  return {
    check: (olds: Inputs, news: Inputs) =>
      Promise.resolve({
        inputs: news,
        failures: Object.keys(olds).length > 0 ? lifecycle.refuse?.(olds, news) : [],
      }),
    diff(_, olds: Stored, news: Inputs): Promise<pulumi.dynamic.DiffResult> {
      // A state that the plugin wrote lacks the code that a dynamic provider refreshes and deletes with. Only an update stores it.
      const lacksCode = hasProviderCode(news) && !hasProviderCode(olds);
      return Promise.resolve({ changes: lacksCode || !isDeepStrictEqual(own(olds), own(news)) });
    },
    async create(inputs: Inputs): Promise<pulumi.dynamic.CreateResult> {
      const result = (await apply(inputs)) as { id?: string };
      return { id: result.id ?? lifecycle.subject(inputs), outs: { ...inputs, result } };
    },
    update: async (_, olds: Stored, news: Inputs) => ({
      outs: { ...news, result: await apply(news, olds) },
    }),
    async read(id, state: Stored): Promise<pulumi.dynamic.ReadResult> {
      const drift = lifecycle.drift ? await naming(state, lifecycle.drift(state)) : {};
      return drift === undefined ? { id: "", props: state } : { id, props: { ...state, ...drift } };
    },
    delete: (_, state: Stored) => naming(state, lifecycle.remove?.(state)),
  };
}
