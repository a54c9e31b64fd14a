/** The commands that read a spec or a preview. */
import { type Command, Option } from "commander";
import type { PlanOptions } from "../plan-command";
import type { ReviewOptions } from "../review-command";
import type { StackOptions } from "../stack/export";
import { afterHelp } from "./help";

function specCommand(program: Command, name: string): Command {
  return program
    .command(name)
    .argument(
      "[file]",
      "the spec as YAML or JSON, or a Pulumi.<stack>.yaml (default: the spec in the stack's program)",
    )
    .option(
      "--stack <name>",
      "without a file: the stack of the project in this folder (default: the selected stack)",
    )
    .option(
      "--name <name>",
      'the cluster\'s name if the spec has none (default: k3s-<stack> for a stack, or "cluster"), or the cluster to use if a program has several',
    );
}

export function addSpecCommands(program: Command): void {
  specCommand(program, "plan")
    .description("print the nodes and addresses of a spec; needs no token and no network")
    .option("--json", "print the whole plan, with each node's k3s config and the CCM's values")
    .addOption(new Option("--diagram", "print the topology, in Mermaid").conflicts("json"))
    .addHelpText(
      "after",
      afterHelp(
        "With HCLOUD_TOKEN, it also asks Hetzner for the monthly cost. It exits with 2 for an invalid spec.",
        "plan Pulumi.prod.yaml",
        "plan cluster.yaml --json",
        "plan --stack prod --diagram",
      ),
    )
    .action(async (file: string | undefined, options: PlanOptions) =>
      (await import("../plan-command.js")).planCommand(file, options),
    );

  specCommand(program, "check")
    .description("ask Hetzner, the k3s mirror and the bucket whether a spec can be built; changes nothing")
    .option("--json", "print the results as JSON")
    .addHelpText(
      "after",
      afterHelp(
        "Credentials come from the spec, or else HCLOUD_TOKEN, ROBOT_USER and ROBOT_PASSWORD. Pulumi decrypts a stack's.\n" +
          "It exits with 0 if nothing that it found would stop `pulumi up`, 1 if something would, and 2 for an invalid spec.",
        "check Pulumi.prod.yaml",
        "check --stack prod",
      ),
    )
    .action(async (file: string | undefined, options: StackOptions) =>
      (await import("../check-command.js")).checkCommand(file, options),
    );

  program
    .command("review")
    .description("turn a preview into a comment for a pull request, in Markdown")
    .argument("<file>", "the output of `pulumi preview --json --show-sames`, or - for standard input")
    .addOption(
      new Option("--fail-on <kind>", "exit with 1 for such a preview").choices([
        "destructive",
        "danger",
        "change",
      ] satisfies ReviewOptions["failOn"][]),
    )
    .addHelpText(
      "after",
      afterHelp(
        "With HCLOUD_TOKEN, it also asks Hetzner for the change in cost. It exits with 2 if the preview failed.",
        "review preview.json --fail-on destructive",
      ),
    )
    .action(async (file: string, options: ReviewOptions) =>
      (await import("../review-command.js")).reviewCommand(file, options),
    );
}
