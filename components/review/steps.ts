/** The package's steps in a preview: which script each runs, on which node, and what it is given. */
import * as autoscale from "../autoscale/steps";
import * as cloud from "../cloud/steps";
import * as floating from "../floating/steps";
import * as gateway from "../gateway/steps";
import { keyOfStep, parseJson, RUNTIME_FOLDER, type StepDefinition } from "../host/definition";
import { readCommand } from "../host/read-command";
import * as host from "../host/steps";
import * as k3s from "../k3s/steps";
import * as link from "../link/steps";
import * as mesh from "../mesh/steps";
import { isMapping, type Mapping } from "../plan/base/values";
import * as robot from "../robot/steps";
import * as volume from "../volume/steps";
import { isShallow } from "./depth";
import { type Change, textOf, Type } from "./preview";

function definitionsIn(...modules: object[]): StepDefinition[] {
  return modules
    .flatMap((exported): unknown[] => Object.values(exported))
    .filter((value): value is StepDefinition => isMapping(value) && typeof value.script === "string");
}

const DEFINITIONS = definitionsIn(autoscale, cloud, floating, gateway, host, k3s, link, mesh, robot, volume);

/** One side of a change. A part that the preview hides is absent. */
export interface Call {
  /** Unchecked, so that what no definition knows is there too. */
  settings?: Mapping;
  input?: Mapping;
}

export interface StepChange extends Change {
  /** Absent for a step that this release does not know. */
  definition?: StepDefinition;
  node?: string;
  /** Whether its standard input holds the runtime, before the input itself. */
  carriesRuntime: boolean;
  before?: Call;
  after?: Call;
}

/** The input that holds the command which runs when the step changes. */
export function commandKey({ olds, news }: Change): "create" | "update" {
  return (news ?? olds)?.update === undefined ? "create" : "update";
}

function commandOf(inputs: Mapping | undefined): string {
  return textOf(inputs?.update ?? inputs?.create) ?? "";
}

function asMapping(value: unknown): Mapping | undefined {
  return isMapping(value) && isShallow(value) ? value : undefined;
}

function readCall(inputs: Mapping | undefined): Call & Pick<StepChange, "definition" | "node"> {
  const [command, stdin = ""] = [commandOf(inputs), textOf(inputs?.stdin)];
  // The runtime comes first, in base64.
  const input = asMapping(parseJson(stdin.slice(stdin.indexOf("{"))));
  for (const definition of DEFINITIONS.filter(({ script }) => command.includes(script))) {
    const call = readCommand(definition, command);
    if (call) return { definition, node: call.node, settings: asMapping(call.settings), input };
  }
  return { input };
}

/** For a step whose command is secret, or not known until a server exists. */
function definitionByName({ parentType, suffix }: Change): StepDefinition | undefined {
  if (parentType === Type.Links) return link.LINK;
  if (parentType === Type.Pool && suffix.endsWith("-contact")) return cloud.FIRST_CONTACT;
  if (parentType === Type.Gateway && suffix === "contact") return cloud.FIRST_CONTACT;
  if (suffix.startsWith("floating-ips-")) return floating.CONFIGURE_FLOATING_IPS;
  if (suffix.startsWith("volumes-")) return volume.MOUNT_VOLUMES;
  const candidates = parentType === Type.Mesh ? definitionsIn(mesh, host) : DEFINITIONS;
  return candidates.find((definition) => keyOfStep(definition, suffix) !== undefined);
}

export function isStep({ own, type }: Change): boolean {
  return own && type === Type.Step;
}

export function readSteps(changes: readonly Change[]): StepChange[] {
  return changes.filter(isStep).map((change) => {
    const [before, after] = [change.olds, change.news].map((inputs) => inputs && readCall(inputs));
    const command = commandOf(change.news) || commandOf(change.olds);
    const definition = command === "" ? definitionByName(change) : (after?.definition ?? before?.definition);
    const named = definition && keyOfStep(definition, change.suffix);
    return {
      ...{ ...change, definition, before, after },
      node: after?.node ?? before?.node ?? (definition === link.LINK ? change.suffix : named || undefined),
      carriesRuntime: !command.includes(`${RUNTIME_FOLDER}/${definition?.script}`),
    };
  });
}

export function runs({ definition }: StepChange, ...definitions: StepDefinition[]): boolean {
  return definitions.some(({ script }) => script === definition?.script);
}
