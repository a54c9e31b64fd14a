/** The commands for one node of a stack's cluster. */
import type { Command } from "commander";
import type { RebootOptions } from "../nodes/reboot-command";
import type { ReplaceOptions } from "../nodes/replace-command";
import type { LogsOptions, SshOptions } from "../nodes/ssh-command";
import { afterHelp } from "./help";
import { stackCommand } from "./stack";

const NODE = "shop-prod-eu-8c7cb-1";

function nodeCommand(program: Command, name: string): Command {
  return stackCommand(program, name).argument(
    "<node>",
    "the name of a node or of the gateway, as `status` shows it",
  );
}

export function addNodeCommands(program: Command): void {
  nodeCommand(program, "ssh")
    .description(
      "log in to a node or run a command there; verifies its host key, and uses its jump host if it has one",
    )
    .argument(
      "[command...]",
      "the command to run, after --. No shell expands its arguments; for a pipe, use sh -c",
    )
    .option("-t, --tty", "allocate a terminal for the command")
    .addHelpText(
      "after",
      afterHelp(
        "No key is written to disk. It exits with the command's status, or with 2 if it cannot log in.",
        `ssh ${NODE}`,
        `ssh ${NODE} -- df -h /`,
        `ssh ${NODE} -- sh -c 'crictl ps | wc -l'`,
      ),
    )
    .action(async (node: string, words: string[], options: SshOptions) =>
      (await import("../nodes/ssh-command.js")).sshCommand(node, words, options),
    );

  nodeCommand(program, "logs")
    .description("print a node's journal of k3s, WireGuard and this package's services")
    .option("-f, --follow", "keep printing new lines")
    .option("-n, --lines <count>", 'the number of recent lines to print, or "all"', "200")
    .option("--since <time>", 'the start time, in a format of journalctl such as "10 min ago"')
    .option(
      "-u, --unit <name>",
      "print this systemd unit instead; can be repeated",
      (one: string, earlier: string[] = []) => [...earlier, one],
    )
    .option("--json", "print each entry as JSON")
    .addHelpText(
      "after",
      afterHelp(
        "It exits with 2 if it cannot read the journal.",
        `logs ${NODE} --follow`,
        `logs ${NODE} --unit ssh --since today`,
      ),
    )
    .action(async (node: string, options: LogsOptions) =>
      (await import("../nodes/ssh-command.js")).logsCommand(node, options),
    );

  nodeCommand(program, "reboot")
    .description("drain a node, reboot it and wait until it is back; a Cloud server that is down is reset")
    .option(
      "--force",
      "reset a control plane that does not answer on SSH, without checking the cluster first",
    )
    .option("-y, --yes", "do not ask for confirmation")
    .option("--json", "print the outcome as JSON")
    .addHelpText(
      "after",
      afterHelp(
        "It exits with 2 if it is refused, as when etcd would lose its quorum, or if the node does not come back.",
        `reboot ${NODE}`,
        `reboot ${NODE} --yes`,
      ),
    )
    .action(async (node: string, options: RebootOptions) =>
      (await import("../nodes/reboot-command.js")).rebootCommand(node, options),
    );

  nodeCommand(program, "replace")
    .description("replace a node with a new Cloud server; a running node is drained first")
    .option(
      "--discard-local-volumes",
      "continue even if the node has local PersistentVolumes, whose data is lost",
    )
    .option("-y, --yes", "do not ask for confirmation, here or in Pulumi")
    .option("--json", "print the outcome as JSON")
    .addHelpText(
      "after",
      afterHelp(
        "It runs `pulumi up`. For a running node whose spec is in a program, it prints the edit to make instead.\n" +
          "It exits with 0 when the node is replaced, 1 when something is left to do, and 2 when it is refused.",
        `replace ${NODE}`,
        `replace ${NODE} --discard-local-volumes --yes`,
      ),
    )
    .action(async (node: string, options: ReplaceOptions) =>
      (await import("../nodes/replace-command.js")).replaceCommand(node, options),
    );
}
