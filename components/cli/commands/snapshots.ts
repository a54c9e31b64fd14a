import type { Command } from "commander";
import type { RestoreOptions } from "../snapshots/commands";
import type { StackOptions } from "../stack/export";
import { afterHelp } from "./help";
import { stackCommand } from "./stack";

export function addSnapshotCommands(program: Command): void {
  const snapshots = program
    .command("snapshots")
    .description("list etcd snapshots, take one, or print the commands that restore one")
    .addHelpText(
      "after",
      afterHelp(
        "Without a subcommand, it lists the snapshots.",
        "snapshots",
        "snapshots save",
        "snapshots restore",
      ),
    );

  stackCommand(snapshots, "list", { isDefault: true })
    .description("list the snapshots in S3 and on the control planes' disks; works while k3s is down")
    .option("--json", "print the list as JSON")
    .addHelpText(
      "after",
      afterHelp("It exits with 1 if a control plane or the bucket gave no answer.", "snapshots list --json"),
    )
    .action(async (options: StackOptions) => (await import("../snapshots/commands.js")).listCommand(options));

  stackCommand(snapshots, "save")
    .description("take an etcd snapshot now")
    .argument("[prefix]", "the prefix of the snapshot's name", "on-demand")
    .option("--json", "print the snapshot's name as JSON")
    .addHelpText(
      "after",
      afterHelp(
        "If the spec has backups, it exits with 2 unless the snapshot reaches S3. The snapshot is never pruned.",
        "snapshots save before-migration",
      ),
    )
    .action(async (prefix: string, options: StackOptions) =>
      (await import("../snapshots/commands.js")).saveCommand(prefix, options),
    );

  stackCommand(snapshots, "restore")
    .description("print the commands that restore a snapshot; changes nothing")
    .argument("[snapshot]", "the snapshot's name (default: the newest)")
    .option("--survivor <node>", "restore from this control plane's etcd data instead, after quorum was lost")
    .option("--json", "print the guide as JSON")
    .addHelpText(
      "after",
      afterHelp(
        "With HCLOUD_TOKEN, the printed commands also create new servers for lost control planes.",
        "snapshots restore",
        "snapshots restore --survivor shop-prod-eu-8c7cb-2",
      ),
    )
    .action(async (snapshot: string | undefined, options: RestoreOptions) =>
      (await import("../snapshots/commands.js")).restoreCommand(snapshot, options),
    );
}
