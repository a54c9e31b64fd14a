import type { Command } from "commander";
import type { RestoreOptions } from "../snapshots/commands";
import type { StackOptions } from "../stack/export";
import { afterHelp } from "./help";
import { stackCommand } from "./stack";

export function addSnapshotCommands(program: Command): void {
  const snapshots = program
    .command("snapshots")
    .description("list the snapshots of etcd, take one, or learn how to restore one")
    .addHelpText(
      "after",
      afterHelp("Without a command, it lists them.", "snapshots", "snapshots save", "snapshots restore"),
    );

  stackCommand(snapshots, "list", { isDefault: true })
    .description("list those in S3 and on the control planes' disks; it needs no running k3s")
    .option("--json", "print the list as JSON")
    .addHelpText(
      "after",
      afterHelp("It exits with 1 if a control plane or the bucket gave no answer.", "snapshots list --json"),
    )
    .action(async (options: StackOptions) => (await import("../snapshots/commands.js")).listCommand(options));

  stackCommand(snapshots, "save")
    .description("take one now")
    .argument("[prefix]", "the start of its name", "on-demand")
    .option("--json", "print its name as JSON")
    .addHelpText(
      "after",
      afterHelp(
        "With backups, it exits with 2 unless the snapshot reaches S3. Nothing prunes it.",
        "snapshots save before-migration",
      ),
    )
    .action(async (prefix: string, options: StackOptions) =>
      (await import("../snapshots/commands.js")).saveCommand(prefix, options),
    );

  stackCommand(snapshots, "restore")
    .description("print the commands that restore one; changes nothing")
    .argument("[snapshot]", "its name (default: the newest)")
    .option("--survivor <node>", "instead, go on from the data of this control plane, after most were lost")
    .option("--json", "print the guide as JSON")
    .addHelpText(
      "after",
      afterHelp(
        "With HCLOUD_TOKEN, they also make new servers for lost control planes.",
        "snapshots restore",
        "snapshots restore --survivor shop-prod-eu-8c7cb-2",
      ),
    )
    .action(async (snapshot: string | undefined, options: RestoreOptions) =>
      (await import("../snapshots/commands.js")).restoreCommand(snapshot, options),
    );
}
