/** The commands that work from a stack's state. */
import { type Command, type CommandOptions, Option } from "commander";
import type { OrphansOptions } from "../orphans-command";
import type { KubeconfigOptions } from "../stack/kubeconfig-command";
import type { StatusOptions } from "../status/command";
import { afterHelp } from "./help";

const STACK = "the stack of the project in this folder, if not the selected one";

export function stackCommand(program: Command, name: string, options?: CommandOptions): Command {
  return program
    .command(name, options)
    .option("--stack <name>", STACK)
    .option("--name <name>", "the cluster's name, if the stack has several");
}

export function addStackCommands(program: Command): void {
  stackCommand(program, "status")
    .description("show the spec beside Hetzner, Kubernetes and the hosts, on one screen; changes nothing")
    .option("--all", "list every node of a large cluster")
    .option("--json", "print the status as JSON")
    .addHelpText(
      "after",
      afterHelp(
        "It answers within 15 s, whatever is down. It exits with 0 when healthy, 1 when not, and 2 when it cannot read the stack.",
        "status",
        "status --stack prod --json",
      ),
    )
    .action(async (options: StatusOptions) => (await import("../status/command.js")).statusCommand(options));

  stackCommand(program, "kubeconfig")
    .description("print a cluster's kubeconfig from the stack's state, also after an update that failed")
    .option("-o, --output <file>", "write it there instead, with mode 600")
    .option("--merge", "add it as a context to kubectl's usual kubeconfig, or to --output")
    .option("--user <name>", "that of one of access.users, and not the administrator's")
    .addOption(new Option("--oidc", "that for kubelogin, with api.oidc").conflicts("user"))
    .option("-y, --yes", "do not ask before overwriting a file, or another cluster's context")
    .option("--json", "print JSON")
    .addHelpText(
      "after",
      afterHelp(
        "The administrator's cannot be revoked, so give people their own.",
        "kubeconfig --merge",
        "kubeconfig --user alice --output alice.kubeconfig",
        "kubeconfig --oidc",
      ),
    )
    .action(async (options: KubeconfigOptions) =>
      (await import("../stack/kubeconfig-command.js")).kubeconfigCommand(options),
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
