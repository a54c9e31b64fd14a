/** The commands that look at a cluster through kubectl, and need no stack. */
import type { Command } from "commander";
import type { DoctorOptions } from "../doctor-command";
import type { RuntimeOptions } from "../runtime-command";
import { afterHelp } from "./help";

function clusterCommand(program: Command, name: string): Command {
  return program
    .command(name)
    .option("--kubeconfig <file>", "the kubeconfig to use (default: the one that kubectl uses)")
    .option("--context <name>", "the kubeconfig context to use (default: the current one)");
}

export function addClusterCommands(program: Command): void {
  clusterCommand(program, "doctor")
    .description("find out why nodes or load balancers of a cluster on Hetzner do not work; changes nothing")
    .option("--json", "print the findings as JSON")
    .addHelpText(
      "after",
      afterHelp(
        "It needs kubectl. With HCLOUD_TOKEN, or ROBOT_USER and ROBOT_PASSWORD, it also asks Hetzner.\n" +
          "It exits with 0 when healthy, 1 with findings, and 2 when it cannot read the cluster or Hetzner's APIs.",
        "doctor",
        "doctor --kubeconfig ./kubeconfig --json",
      ),
    )
    .action(async (options: DoctorOptions) => (await import("../doctor-command.js")).doctorCommand(options));

  clusterCommand(program, "runtime")
    .description("show which version of this package's scripts each node has; changes nothing")
    .option("--json", "print the versions as JSON")
    .addHelpText(
      "after",
      afterHelp(
        "It needs kubectl. It exits with 0 if every node has this package's version, 1 if some do not,\nand 2 when it cannot read the cluster.",
        "runtime --context shop-prod",
      ),
    )
    .action(async (options: RuntimeOptions) =>
      (await import("../runtime-command.js")).runtimeCommand(options),
    );
}
