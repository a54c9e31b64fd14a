/** Completes the flags, from a person or from the defaults. */
import { describeLocation, KNOWN_LOCATIONS } from "../../plan/base/locations";
import { printable } from "../../doctor/format";
import { InputError } from "../input-error";
import { PROMPT } from "../terminal";
import { DEFAULTS, usualServerType } from "./defaults";
import { projectNameFault, slug } from "./names";
import { type Answers, flagOf } from "./options";
import { faultsOf, hasWorkers } from "./spec";
import { locationsOnOffer, type Stock, typesOnOffer } from "./stock";

export interface Question {
  key: keyof Answers;
  message: string;
  /** The default, if there is one. */
  usual?: string;
  choices?: { value: string; name: string }[];
}

/** `faultOf` tells what is wrong with an answer, if anything is. */
export type Respondent = (
  question: Question,
  faultOf: (answer: string) => string | undefined,
) => Promise<string> | string;

export const byDefault: Respondent = ({ key, usual }) => {
  if (usual !== undefined) return usual;
  const cause =
    key === "project"
      ? "no project name can be derived from the folder's name"
      : "this location has no default server type";
  throw new InputError(`${flagOf(key)} is missing: ${cause}. Pass that flag.`);
};

export const onTerminal: Respondent = async ({ message, usual, choices }, faultOf) => {
  try {
    if (choices?.length) {
      const { default: select } = await import("@inquirer/select");
      return await select({ message, choices, default: usual, pageSize: 12, loop: false }, PROMPT);
    }
    const { default: input } = await import("@inquirer/input");
    const validate = (answer: string): string | true => faultOf(answer.trim()) ?? true;
    return (await input({ message, default: usual, validate }, PROMPT)).trim();
  } catch (error) {
    if ((error as Error).name !== "ExitPromptError") throw error;
    throw new InputError("Nothing was written.");
  }
};

/** Valid answers in place of those that are still to come, so that each one can be planned as it is typed. */
const STAND_INS: Answers = { ...DEFAULTS, project: "shop", workerType: "cpx22", allowApi: "" };

export async function completeAnswers(
  given: Partial<Answers>,
  { folderName, stock, respond }: { folderName: string; stock?: Stock; respond: Respondent },
): Promise<Answers> {
  const answers: Answers = { ...STAND_INS };
  const ask = async (question: Question): Promise<void> => {
    const { key } = question;
    const faultOf = (answer: string): string | undefined =>
      faultsOf({ ...answers, [key]: answer }, undefined).find((fault) => fault.key === key)?.message;
    Object.assign(answers, { [key]: given[key] ?? (await respond(question, faultOf)) });
  };

  await ask({
    key: "format",
    message: "Where do you want to keep the spec?",
    usual: DEFAULTS.format,
    choices: [
      { value: "typescript", name: "In a TypeScript program" },
      { value: "config", name: "In the stack's configuration, as YAML" },
    ],
  });
  const project = slug(folderName);
  await ask({
    key: "project",
    message: "Project name",
    usual: projectNameFault(project) ? undefined : project,
  });
  await ask({ key: "stack", message: "Stack name", usual: DEFAULTS.stack });
  await ask({
    key: "location",
    message: "Location",
    usual: DEFAULTS.location,
    choices: (stock ? locationsOnOffer(stock) : KNOWN_LOCATIONS).map((value) => ({
      value,
      name: printable(`${value} (${describeLocation(value).networkZone})`),
    })),
  });
  await ask({
    key: "network",
    message: "How do nodes reach each other?",
    usual: DEFAULTS.network,
    choices: [
      { value: "mesh", name: "A WireGuard mesh: encrypted, and across regions" },
      { value: "private", name: "A Hetzner Network: not encrypted, and in one network zone" },
    ],
  });

  const location = answers.location.trim().toLowerCase();
  const choices =
    stock &&
    typesOnOffer(stock, location).map(({ name, description }) => ({
      value: name,
      name: printable(description),
    }));
  // A mistyped location is reported as that, and not as a missing type.
  const mistyped = faultsOf(answers, stock).some(({ key }) => key === "location");
  const usual = mistyped ? DEFAULTS.controlPlaneType : usualServerType(location);
  await ask({ key: "controlPlaneType", message: "Server type of control planes", usual, choices });
  await ask({
    key: "controlPlanes",
    message: "How many control planes? With 3, one may fail",
    usual: DEFAULTS.controlPlanes,
  });
  await ask({
    key: "workers",
    message: "How many workers? With 0, pods run on the control planes",
    usual: DEFAULTS.workers,
  });
  if (hasWorkers(answers))
    await ask({
      key: "workerType",
      message: "Server type of workers",
      usual: answers.controlPlaneType,
      choices,
    });
  await ask({ key: "k3sVersion", message: "k3s release", usual: DEFAULTS.k3sVersion });
  await ask({
    key: "allowSsh",
    message: "IP addresses or CIDRs that may reach SSH, including yours (empty for everyone)",
    usual: DEFAULTS.allowSsh,
  });
  await ask({
    key: "allowApi",
    message: "IP addresses or CIDRs that may reach the Kubernetes API",
    usual: answers.allowSsh,
  });
  return answers;
}
