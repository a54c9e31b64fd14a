/** The commands that work from a stack's state. */
import { type Command, type CommandOptions, Option } from "commander";
import type { OrphansOptions } from "../orphans-command";
import type { KubeconfigOptions } from "../stack/kubeconfig-command";
import type { StatusOptions } from "../status/command";
import { afterHelp } from "./help";

const STACK = "the stack of the project in this folder (default: the selected stack)";

export function stackCommand(program: Command, name: string, options?: CommandOptions): Command {
  return program
    .command(name, options)
    .option("--stack <name>", STACK)
    .option("--name <name>", "the cluster's name, if the stack has several");
}

export function addStackCommands(program: Command): void {
  stackCommand(program, "status")
    .description("compare the spec with what Hetzner, Kubernetes and the hosts report; changes nothing")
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
    .option("-o, --output <file>", "write it to this file instead, with mode 600")
    .option("--merge", "add it as a context to kubectl's default kubeconfig, or to --output")
    .option("--user <name>", "print the kubeconfig of this user in access.users, instead of the admin's")
    .addOption(
      new Option("--oidc", "print the kubeconfig for OIDC login with kubelogin; needs api.oidc").conflicts(
        "user",
      ),
    )
    .option("-y, --yes", "do not ask before overwriting a file, or another cluster's context")
    .option("--json", "print JSON")
    .addHelpText(
      "after",
      afterHelp(
        "The admin kubeconfig cannot be revoked, so give each person their own, with --user or --oidc.",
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
      "list what an interrupted update or a destroy left at Hetzner, and how to import or delete it; changes nothing",
    )
    .option("--stack <name>", STACK)
    .option("--state <file>", "read the state from this file, written by `pulumi stack export`")
    .option("--name <name>", "the cluster's name, if the stack no longer holds it")
    .option("--json", "print the list as JSON")
    .addOption(
      new Option(
        "--mended-state",
        "print the state with the resources that an interrupted update was creating, for `pulumi stack import`",
      ).conflicts("json"),
    )
    .addHelpText(
      "after",
      afterHelp(
        "It needs HCLOUD_TOKEN. It exits with 0 if there are no orphans, 1 if there are some,\nand 2 when it cannot read the state or Hetzner's API.",
        "orphans --stack prod",
        "orphans --name shop-prod --json",
      ),
    )
    .action(async (options: OrphansOptions) =>
      (await import("../orphans-command.js")).orphansCommand(options),
    );
}
