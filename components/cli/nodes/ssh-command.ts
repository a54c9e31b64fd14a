import { rootCommand } from "../../host/command";
import { shellWord } from "../../host/shell-word";
import { InputError } from "../input-error";
import { openCluster } from "../stack/cluster";
import type { StackOptions } from "../stack/export";
import { onStack } from "../stack/failures";
import { findNode, targetOf } from "../stack/nodes";
import { runSession } from "./session";

export interface SshOptions extends StackOptions {
  tty?: boolean;
}

export function sshCommand(name: string, words: readonly string[], options: SshOptions): Promise<void> {
  return onStack(async () => {
    const target = targetOf(await findNode(await openCluster(options), name));
    const command = words.length > 0 ? words.map(shellWord).join(" ") : undefined;
    const tty = options.tty ?? (command === undefined && process.stdin.isTTY === true);
    process.exitCode = await runSession(target, { command, tty, input: true });
  });
}

export interface LogsOptions extends StackOptions {
  follow?: boolean;
  lines: string;
  since?: string;
  unit?: string[];
}

const UNITS = ["k3s", "k3s-agent", "hetzner-k3s-*", "wg-quick@*", "haproxy"];

export function logsCommand(name: string, options: LogsOptions): Promise<void> {
  const { follow, lines, since, unit = UNITS, json } = options;
  if (!/^(\d{1,9}|all)$/.test(lines)) throw new InputError('--lines: give a number, or "all".');
  const flags = [
    ...["--no-pager", `--lines=${lines}`, ...unit.map((one) => `--unit=${one}`)],
    ...(since === undefined ? [] : [`--since=${since}`]),
    ...(follow ? ["--follow"] : []),
    ...(json ? ["--output=json"] : []),
  ];
  return onStack(async () => {
    const target = targetOf(await findNode(await openCluster(options), name));
    const command = rootCommand(target.user ?? "root", 'exec "$0" "$@"', ["journalctl", ...flags]);
    if ((await runSession(target, { command, tty: false, input: false })) !== 0) process.exitCode = 2;
  });
}
