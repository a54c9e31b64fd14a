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
    "the Node's name, as `status` shows it, or the gateway's",
  );
}

export function addNodeCommands(program: Command): void {
  nodeCommand(program, "ssh")
    .description(
      "log in to a node, or run a command there, with its host key checked and through its jump host",
    )
    .argument("[command...]", "after --. Each word reaches the program as it is; for a pipe, use sh -c")
    .option("-t, --tty", "give the command a terminal")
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
    .option("-f, --follow", "go on printing new lines")
    .option("-n, --lines <count>", 'how many of the last lines, or "all"', "200")
    .option("--since <time>", 'as journalctl takes it, such as "10 min ago"')
    .option(
      "-u, --unit <name>",
      "this unit instead; it can be repeated",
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
    .option("--force", "reset a control plane that does not answer on SSH, without asking the cluster")
    .option("-y, --yes", "do not ask first")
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
    .description("put a new Cloud server in a node's place; a live one is drained first")
    .option(
      "--discard-local-volumes",
      "go on although the node holds local PersistentVolumes, whose data is lost",
    )
    .option("-y, --yes", "do not ask first, nor let Pulumi ask")
    .option("--json", "print the outcome as JSON")
    .addHelpText(
      "after",
      afterHelp(
        "It runs `pulumi up`, or for a live node whose spec is in a program, prints the edit.\n" +
          "It exits with 0 when the node is replaced, 1 when something is left to do, and 2 when it is refused.",
        `replace ${NODE}`,
        `replace ${NODE} --discard-local-volumes --yes`,
      ),
    )
    .action(async (node: string, options: ReplaceOptions) =>
      (await import("../nodes/replace-command.js")).replaceCommand(node, options),
    );
}
