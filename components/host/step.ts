import * as command from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import { Dependencies } from "../pulumi/dependencies";
import { withoutStackTraces } from "../pulumi/lean";
import { alsoDependingOn } from "../pulumi/ordering";
import { Refusal } from "../pulumi/refusal";
import { type Delivery, stepCommand, stepInput } from "./command";
import { connectionTo } from "./connection";
import {
  type InputOf,
  type OnceOf,
  readResult,
  type ResultOf,
  type SettingsOf,
  type StepDefinition,
} from "./definition";
import type { Host } from "./host";

/** `T`, with an Output or a promise allowed at any depth. */
export type Given<T> =
  | pulumi.Input<T>
  | (T extends readonly (infer Item)[]
      ? readonly Given<Item>[]
      : T extends object
        ? { [Key in keyof T]: Given<T[Key]> }
        : never);

export interface StepArgs<Definition extends StepDefinition> {
  /** The node's name, for messages. */
  node: string;
  host: Host;
  /** Default: the runtime is installed. */
  delivery?: Delivery;
  settings: Given<SettingsOf<Definition>>;
  input: Given<InputOf<Definition>>;
  once?: Given<OnceOf<Definition>>;
  /** Gives `once` again when it changes. */
  onceGeneration?: number | string;
  /** It cannot run twice on one host, so only a replacement runs it again. */
  unrepeatable?: boolean;
  secretOutput?: boolean;
  /** How long to keep trying to connect. */
  patienceSeconds?: number;
}

/** With `create`, all of a step's inputs but its triggers. */
const INPUTS = ["connection", "update", "stdin", "logging", "addPreviousOutputInEnv"];

/** Indented, so that a preview shows the one line that changes. */
function toJson(value: unknown): pulumi.Output<string> {
  return pulumi.jsonStringify(value ?? {}, undefined, 1);
}

/** One script that ran on one host. It has no delete script, so a dead host never blocks a deletion. */
export class Step<Definition extends StepDefinition = StepDefinition> extends command.remote.Command {
  readonly #definition: Definition;
  readonly #node: string;
  readonly #name: string;

  constructor(
    name: string,
    definition: Definition,
    args: StepArgs<Definition>,
    opts: pulumi.CustomResourceOptions,
  ) {
    const { node, host, delivery = { by: "installed" }, unrepeatable = false } = args;
    const onFirstRun = args.once !== undefined || unrepeatable;
    const rerouted = host.routeMayChange === true && !unrepeatable;
    const commandText = (first?: unknown): pulumi.Output<string> =>
      pulumi
        .all([pulumi.output(host.user ?? "root"), toJson(args.settings), toJson(first)])
        .apply(([user, settings, once]) => stepCommand(definition, delivery, { user, node, settings, once }));
    const dependencies = new Dependencies();
    const inputs = {
      connection: dependencies.take(pulumi.output(connectionTo(host, node, args.patienceSeconds))),
      create: dependencies.take(commandText(args.once)),
      stdin: dependencies.take(toJson(args.input).apply((input) => stepInput(delivery, input))),
      ...(onFirstRun && !unrepeatable && { update: dependencies.take(commandText()) }),
    };
    super(
      name,
      {
        ...inputs,
        // The connection would tell of a new host otherwise.
        ...(rerouted && { triggers: [host.id] }),
        // `create` alone holds `once` and is ignored when it changes; a replacement gets its current value.
        ...(onFirstRun && { triggers: [host.id, args.onceGeneration ?? 0] }),
        addPreviousOutputInEnv: false,
        logging: "stderr",
      },
      pulumi.mergeOptions(alsoDependingOn(opts, dependencies.direct()), {
        ignoreChanges: [
          ...(unrepeatable ? INPUTS : []),
          ...(onFirstRun ? ["create"] : []),
          ...(rerouted ? ["connection"] : []),
        ],
        // An update would go the way that the state remembers, and a replacement gets the current one. It deletes nothing.
        ...(rerouted && { replaceOnChanges: ["create", "update", "stdin"], protect: false }),
        additionalSecretOutputs: args.secretOutput ? ["stdout"] : [],
      }),
    );
    dependencies.belongTo(this);
    this.#definition = definition;
    this.#node = node;
    this.#name = name;
  }

  /** Checks a text that this step printed. */
  read(printed: string): ResultOf<Definition> {
    try {
      return readResult(this.#definition, this.#node, printed);
    } catch (error) {
      // The step has succeeded as far as Pulumi knows, and would not run again.
      throw new Refusal(`${(error as Error).message} Then run \`pulumi up --replace '**::${this.#name}'\`.`);
    }
  }

  result(): pulumi.Output<ResultOf<Definition>> {
    // A step that `--target` or a failure left out has printed nothing.
    return this.stdout.apply((printed: string | undefined) =>
      printed ? this.read(printed) : pulumi.unknown,
    ) as pulumi.Output<ResultOf<Definition>>;
  }
}

export function createStep<Definition extends StepDefinition>(
  name: string,
  definition: Definition,
  args: StepArgs<Definition>,
  opts: pulumi.CustomResourceOptions,
): Step<Definition> {
  return withoutStackTraces(() => new Step(name, definition, args, opts));
}
