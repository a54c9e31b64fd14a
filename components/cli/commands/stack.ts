/** The commands that work from a stack's state. */
import { type Command, Option } from "commander";
import type { KubeconfigOptions } from "../kubeconfig-command";
import type { OrphansOptions } from "../orphans-command";
import { afterHelp } from "./help";

const STACK = "the stack of the project in this folder, if not the selected one";

function stackCommand(program: Command, name: string): Command {
  return program
    .command(name)
    .option("--stack <name>", STACK)
    .option("--name <name>", "the cluster's name, if the stack has several");
}

export function addStackCommands(program: Command): void {
  stackCommand(program, "kubeconfig")
    .description("print a cluster's kubeconfig from the stack's state, also after an update that failed")
    .action(async (options: KubeconfigOptions) =>
      (await import("../kubeconfig-command.js")).kubeconfigCommand(options),
    );

  program
    .command("orphans")
    .description(
      "list what a killed run or a destroy left at Hetzner, and how to import or delete it; changes nothing",
    )
    .option("--stack <name>", STACK)
    .option("--state <file>", "instead, a file from `pulumi stack export`")
    .option("--name <name>", "the cluster's name, if the stack no longer holds it")
    .option("--json", "print the list as JSON")
    .addOption(
      new Option(
        "--mended-state",
        "print the state with what a killed run was making, for `pulumi stack import`",
      ).conflicts("json"),
    )
    .addHelpText(
      "after",
      afterHelp(
        "It needs HCLOUD_TOKEN. It exits with 0 for none, 1 for some, and 2 when it cannot look.",
        "orphans --stack prod",
        "orphans --name shop-prod --json",
      ),
    )
    .action(async (options: OrphansOptions) =>
      (await import("../orphans-command.js")).orphansCommand(options),
    );
}
