/** SSH for the steps that the `command` provider cannot run: those that decide, read back, or may fail quietly. */
import { createHash } from "node:crypto";
import { once } from "node:events";
import net from "node:net";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { Client, type ClientChannel, type ConnectConfig, type ServerHostKeyAlgorithm } from "ssh2";
import sshpk from "sshpk";
import { type Delivery, stepCommand, stepInput } from "./command";
import { type InputOf, readResult, type ResultOf, type SettingsOf, type StepDefinition } from "./definition";

export interface Target {
  address: string;
  port?: number;
  user?: string;
  privateKey: string;
  /** Offered after `privateKey`. */
  otherKeys?: readonly string[];
  /** A public key; or for a rescue system, the fingerprints that Robot lists. */
  hostKey: string | readonly string[];
  bastion?: Target;
}

/** The connection failed, so nothing ran. */
export class Unreachable extends Error {}

const CONNECT_SECONDS = 10;

export function matchesHostKey(offered: Buffer, pinned: Target["hostKey"]): boolean {
  if (typeof pinned === "string") return offered.toString("base64") === pinned.trim().split(/\s+/)[1];
  const sha256 = createHash("sha256").update(offered).digest("base64").replace(/=+$/, "");
  const md5 = createHash("md5")
    .update(offered)
    .digest("hex")
    .replace(/..(?!$)/g, "$&:");
  return pinned.some((fingerprint) => [sha256, md5].includes(fingerprint.replace(/^(SHA256|MD5):/, "")));
}

function algorithmsOf(hostKey: Target["hostKey"]): ServerHostKeyAlgorithm[] | undefined {
  if (typeof hostKey !== "string") return undefined;
  const type = hostKey.trim().split(/\s+/)[0] as ServerHostKeyAlgorithm;
  return type === "ssh-rsa" ? ["rsa-sha2-512", "rsa-sha2-256"] : [type];
}

/** The provider reads PKCS #8, and ssh2 does not. */
function readable(privateKey: string): string {
  return privateKey.includes("-----BEGIN PRIVATE KEY-----")
    ? sshpk.parsePrivateKey(privateKey, "pem").toString("openssh")
    : privateKey;
}

function connect(
  { address, port = 22, user = "root", privateKey, otherKeys, hostKey }: Target,
  sock?: ClientChannel,
  overrides: ConnectConfig = {},
): Promise<Client> {
  const serverHostKey = algorithmsOf(hostKey);
  return new Promise((resolve, reject) => {
    const client = new Client();
    client
      .on("ready", () => resolve(client))
      .on("error", reject)
      .on("close", () => reject(new Error("the connection was closed")));
    client.connect({
      host: address,
      port,
      sock,
      username: user,
      privateKey: readable(privateKey),
      authHandler:
        otherKeys &&
        [...new Set([privateKey, ...otherKeys].map(readable))].map((key) => ({
          type: "publickey" as const,
          username: user,
          key,
        })),
      readyTimeout: CONNECT_SECONDS * 1000,
      keepaliveInterval: 15_000,
      algorithms: serverHostKey && { serverHostKey },
      hostVerifier: (offered: Buffer) => matchesHostKey(offered, hostKey),
      ...overrides,
    });
  });
}

/** Logs in, and hangs up when `use` is done. */
export async function withClient<T>(target: Target, use: (client: Client) => Promise<T>): Promise<T> {
  let hop: Client | undefined, client: Client | undefined;
  try {
    try {
      hop = target.bastion && (await connect(target.bastion));
      client = await connect(
        target,
        hop && (await promisify(hop.forwardOut.bind(hop))("127.0.0.1", 0, target.address, target.port ?? 22)),
      );
    } catch (error) {
      const cause = (error as Error).message.replace(/.*verification failed.*/, "host key mismatch");
      throw new Unreachable(`SSH to ${target.user ?? "root"}@${target.address} failed (${cause})`);
    }
    return await use(client);
  } finally {
    client?.end();
    hop?.end();
  }
}

/** A command ended with an error. The message is what it said. */
export class StepFailed extends Error {}

/** The connection ended while a command ran, which may still be running. */
export class ConnectionLost extends Error {}

/** Runs one command over a new connection, and returns what it printed. */
export function execute(target: Target, command: string, input: string = ""): Promise<string> {
  return withClient(target, async (client) => {
    const channel = await promisify<string, ClientChannel>(client.exec.bind(client))(command);
    const closed = once(channel, "close") as Promise<[number | null | undefined]>;
    const [stdout, stderr, [status]] = await Promise.all([
      text(channel.end(input)),
      text(channel.stderr),
      closed,
    ]);
    if (status == null) throw new ConnectionLost(`the connection to ${target.address} was lost\n${stderr}`);
    if (status !== 0) throw new StepFailed(stderr.trim());
    return stdout;
  });
}

/** Runs a step without Pulumi. It brings its scripts along, and installs none. */
export async function runStep<Step extends StepDefinition>(
  target: Target,
  node: string,
  step: Step,
  settings: SettingsOf<Step>,
  input: InputOf<Step>,
): Promise<ResultOf<Step>> {
  const delivery: Delivery = { by: "loan" };
  const call = { user: target.user ?? "root", node, settings: JSON.stringify(settings), once: "{}" };
  const printed = await execute(
    target,
    stepCommand(step, delivery, call),
    stepInput(delivery, JSON.stringify(input)),
  );
  return readResult(step, node, printed);
}

const PROBE_MS = 3000;

/** Whether its SSH port is open. It does not log in there. */
export async function acceptsConnections({ address, port = 22, bastion }: Target): Promise<boolean> {
  let socket: net.Socket | undefined, hop: Client | undefined;
  try {
    hop = bastion && (await connect(bastion));
    const opened = hop
      ? promisify(hop.forwardOut.bind(hop))("127.0.0.1", 0, address, port)
      : once((socket = net.connect(port, address)), "connect");
    return await Promise.race([opened.then(() => true), sleep(PROBE_MS, false)]);
  } catch {
    return false;
  } finally {
    socket?.destroy();
    hop?.end();
  }
}

/** Nothing, if the port does not open in time. */
function tunnelTo({ address, port = 22 }: Target, hop: Client): Promise<ClientChannel | undefined> {
  const opened = promisify(hop.forwardOut.bind(hop))("127.0.0.1", 0, address, port).catch(() => undefined);
  return Promise.race([opened, sleep(PROBE_MS, undefined, { ref: false })]);
}

/** How far a login gets. `closed` is a port that a bastion cannot reach. */
export type LoginOutcome = "no bastion" | "closed" | "refused" | "in";

/** Logs in, and runs nothing. `failed` gets the error of a login that is refused. */
export async function tryLogin(
  target: Target,
  overrides?: ConnectConfig,
  failed?: (error: Error) => void,
): Promise<LoginOutcome> {
  const hop = target.bastion && (await connect(target.bastion).catch(() => undefined));
  if (target.bastion && !hop) return "no bastion";
  try {
    const tunnel = hop && (await tunnelTo(target, hop));
    if (hop && !tunnel) return "closed";
    (await connect(target, tunnel, overrides)).end();
    return "in";
  } catch (error) {
    failed?.(error as Error);
    return "refused";
  } finally {
    hop?.end();
  }
}

/** Whether its sshd has no host key to show with that algorithm; `undefined` if it could not be asked. */
export async function refusesAlgorithm(target: Target, algorithm: string): Promise<boolean | undefined> {
  let refuses: boolean | undefined;
  const handshakeOnly = {
    algorithms: { serverHostKey: [algorithm as ServerHostKeyAlgorithm] },
    privateKey: undefined,
    hostVerifier: (): boolean => (refuses = false),
  };
  await tryLogin(target, handshakeOnly, ({ message }) => {
    if (message.includes("no matching host key format")) refuses = true;
  });
  return refuses;
}

/** For `catch`: hands the reason for a failed connection to `note`, and lets any other failure through. */
export function ifUnreachable<T>(note: (reason: string) => T): (error: unknown) => T {
  return (error) => {
    if (error instanceof Unreachable) return note(error.message);
    throw error;
  };
}
