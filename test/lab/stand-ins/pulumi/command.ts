/** Stands in for the `command` provider's remote Command and CopyToRemote, over real SSH, and its local Command. */
import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import net from "node:net";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { Client, type ClientChannel, type ServerHostKeyAlgorithm } from "ssh2";
import sshpk from "sshpk";
import { z } from "zod";
import { attempt, stdoutOf } from "../../run";
import { showStatus } from "./plugin";
import { type Properties, resourceType, serveProvider } from "./provider";

const hop = z.strictObject({
  host: z.string(),
  port: z.number(),
  user: z.string(),
  privateKey: z.string(),
  hostKey: z.string().optional(),
  dialErrorLimit: z.number(),
  perDialTimeout: z.number(),
});
const inputs = z.strictObject({
  connection: hop.extend({ proxy: hop.optional() }),
  create: z.string().optional(),
  update: z.string().optional(),
  delete: z.string().optional(),
  stdin: z.string().optional(),
  triggers: z.array(z.unknown()).optional(),
  logging: z.enum(["none", "stdout", "stderr", "stdoutAndStderr"]).optional(),
  addPreviousOutputInEnv: z.boolean().optional(),
});

/** A host key pins its algorithm too. Without one, any host is trusted. */
function connect(target: z.output<typeof hop>, sock?: ClientChannel): Promise<Client> {
  const [algorithm, key] = target.hostKey?.split(" ") ?? [];
  const client = new Client();
  return new Promise((resolve, reject) => {
    client
      .on("ready", () => resolve(client.setNoDelay()))
      .on("close", () => reject(new Error("ssh: handshake failed: EOF")))
      .on("error", (error) => {
        reject(
          new Error(
            error.message.includes("verification failed")
              ? "ssh: handshake failed: ssh: host key mismatch"
              : error.message,
          ),
        );
      });
    client.connect({
      ...target,
      // The real one reads every format of Go's SSH library, and ssh2 has no PKCS #8.
      privateKey: sshpk.parsePrivateKey(target.privateKey, "pem").toString("openssh"),
      sock,
      username: target.user,
      readyTimeout: target.perDialTimeout * 1000,
      algorithms: algorithm ? { serverHostKey: [algorithm as ServerHostKeyAlgorithm] } : undefined,
      hostVerifier: (offered: Buffer) => key === undefined || offered.toString("base64") === key,
    });
  });
}

/** Every kind of failure counts against the limit, with waits that grow from 0.1 s to 5 s. */
async function retrying<T>(limit: number, act: () => Promise<T>): Promise<T> {
  for (let failures = 0; ; failures++) {
    try {
      return await act();
    } catch (error) {
      if (failures === limit)
        throw new Error(`after ${failures} failed attempts: ${(error as Error).message}`);
      await sleep(Math.min(5000, 100 * 1.5 ** failures));
    }
  }
}

/** The real one opens the agent even with a key. Its further handshakes through a bastion get the closed tunnel of the first. */
async function dial(target: z.output<typeof hop>, through?: Client): Promise<Client> {
  const path = process.env.SSH_AUTH_SOCK;
  if (path) {
    const agent = net.connect({ path });
    await once(agent, "connect");
    agent.destroy();
  }
  if (!through) return retrying(target.dialErrorLimit, () => connect(target));
  const open = promisify(through.forwardOut.bind(through));
  return connect(
    target,
    await retrying(target.dialErrorLimit, () => open("127.0.0.1", 0, target.host, target.port)),
  );
}

async function execute(
  { connection, stdin, logging = "stdoutAndStderr" }: z.output<typeof inputs>,
  command: string | undefined,
  urn: string,
): Promise<Properties> {
  if (command === undefined) return {};
  const proxy = connection.proxy && (await dial(connection.proxy));
  const client = await dial(connection, proxy);
  try {
    const channel = await new Promise<ClientChannel>((resolve, reject) =>
      client.exec(command, (error, opened) => (error ? reject(error) : resolve(opened))),
    );
    const output = { stdout: "", stderr: "", both: "" };
    let shown: Promise<unknown> = Promise.resolve();
    for (const [name, stream] of [
      ["stdout", channel],
      ["stderr", channel.stderr],
    ] as const) {
      stream.setEncoding("utf8").on("data", (text: string) => {
        output[name] += text;
        output.both += text;
      });
      if (logging === name || logging === "stdoutAndStderr")
        createInterface({ input: stream }).on("line", (line) => {
          shown = shown.then(() => showStatus(urn, line));
        });
    }
    channel.end(stdin);
    const [status] = (await once(channel, "close")) as [number | undefined];
    await shown;
    // As the real one does, whatever `logging` says.
    if (status !== 0)
      throw new Error(
        `Process exited with status ${status}: running ${JSON.stringify(command)}:\n${output.both}`,
      );
    return { stdout: output.stdout.replace(/\n$/, ""), stderr: output.stderr.replace(/\n$/, "") };
  } finally {
    client.end();
    proxy?.end();
  }
}

const copyInputs = inputs.pick({ connection: true, triggers: true }).extend({
  remotePath: z.string(),
  source: z.looseObject({ path: z.string().min(1), hash: z.string() }),
});

/** One file, over SFTP. A relative path starts at the user's home folder. */
async function copy({ connection, source, remotePath }: z.output<typeof copyInputs>): Promise<void> {
  const content = await readFile(source.path);
  if (createHash("sha256").update(content).digest("hex") !== source.hash)
    throw new Error(`${source.path} is not the file that the engine hashed`);
  const proxy = connection.proxy && (await dial(connection.proxy));
  const client = await dial(connection, proxy);
  try {
    const sftp = await promisify(client.sftp.bind(client))();
    await new Promise<void>((resolve, reject) =>
      sftp.writeFile(remotePath, content, (error) => (error ? reject(error) : resolve())),
    );
  } finally {
    client.end();
    proxy?.end();
  }
}

const localInputs = inputs.omit({ connection: true }).extend({ interpreter: z.array(z.string()) });

async function runLocally(
  { interpreter, stdin }: z.output<typeof localInputs>,
  command?: string,
): Promise<void> {
  if (command === undefined) return;
  const result = await attempt([...interpreter, command], { input: stdin });
  stdoutOf(result, "the local command");
  process.stderr.write(result.output);
}

serveProvider({
  version: "1.2.1",
  types: {
    "command:local:Command": resourceType({
      inputs: localInputs,
      replaces: ["triggers"],
      computed: [],
      create: (given) => runLocally(given, given.create).then(() => ({ id: randomBytes(4).toString("hex") })),
      update: (_, given) => runLocally(given, given.update ?? given.create),
      remove: (_, olds) => runLocally(olds, olds.delete),
    }),
    "command:remote:CopyToRemote": resourceType({
      inputs: copyInputs,
      replaces: ["triggers"],
      computed: [],
      create: (given) => copy(given).then(() => ({ id: randomBytes(4).toString("hex") })),
      update: (_, given) => copy(given),
    }),
    "command:remote:Command": resourceType({
      inputs,
      replaces: ["triggers"],
      computed: ["stdout", "stderr"],
      create: async (given, urn) => ({
        id: randomBytes(4).toString("hex"),
        outputs: await execute(given, given.create, urn),
      }),
      update: (_, given, __, urn) => execute(given, given.update ?? given.create, urn),
      remove: (_, olds, urn) => execute(olds, olds.delete, urn),
    }),
  },
});
