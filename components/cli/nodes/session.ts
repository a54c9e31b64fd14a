/** One command or shell on a host, on this process's own standard streams. The key never leaves this process. */
import { once } from "node:events";
import { promisify } from "node:util";
import type { Client, ClientChannel, ExecOptions, PseudoTtyOptions } from "ssh2";
import { ConnectionLost, type Target, withClient } from "../../host/ssh";

interface Session {
  /** For the host's shell. Absent for a login shell. */
  command?: string;
  tty: boolean;
  /** Whether it gets this process's standard input. */
  input: boolean;
}

function open(client: Client, { command, tty }: Session): Promise<ClientChannel> {
  const { columns: cols, rows } = process.stdout;
  const pty = tty && { term: process.env.TERM ?? "vt100", cols, rows };
  return command === undefined
    ? promisify<PseudoTtyOptions | false, ClientChannel>(client.shell.bind(client))(pty)
    : promisify<string, ExecOptions, ClientChannel>(client.exec.bind(client))(command, { pty });
}

/** As a shell reports a program that a signal has ended, without knowing the host's numbers. */
const KILLED = 128;

/** Returns its exit status. */
export function runSession(target: Target, session: Session): Promise<number> {
  const { stdin, stdout, stderr } = process;
  return withClient(target, async (client) => {
    const channel = await open(client, session);
    const raw = session.tty && stdin.isTTY;
    if (raw) stdin.setRawMode(true);
    stdout.on("resize", () => channel.setWindow(stdout.rows, stdout.columns, 0, 0));
    // A reader such as `head` has left.
    stdout.on("error", () => process.exit());
    channel.pipe(stdout);
    channel.stderr.pipe(stderr);
    if (session.input) stdin.pipe(channel);
    else channel.end();
    try {
      const [status, signal] = (await once(channel, "close")) as [
        number | null | undefined,
        string | undefined,
      ];
      if (status == null && signal === undefined)
        throw new ConnectionLost(`The connection to ${target.address} was lost.`);
      return status ?? KILLED;
    } finally {
      if (raw) stdin.setRawMode(false);
      if (session.input) stdin.destroy();
    }
  });
}
