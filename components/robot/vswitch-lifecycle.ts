/** A vSwitch, and each server's place on it. */
import { robotClient, type RobotClient, type RobotVSwitch } from "./client";
import type { Lifecycle } from "./lifecycle";
import { poll } from "./poll";
import type { Credentials } from "./transport";

export interface VSwitchInputs {
  credentials: Credentials;
  name: string;
  vlan: number;
  /** Of one that exists, and is never cancelled. */
  existingId?: string;
}

export interface Switch {
  id: string;
}

const SETTLE_SECONDS = 600;

async function findOrCreate(robot: RobotClient, { name, vlan }: VSwitchInputs): Promise<string> {
  // An update that was killed may have made it already.
  const made = (await robot.vSwitches()).find(
    (other) => other.name === name && other.vlan === vlan && !other.cancelled,
  );
  if (made === undefined) return `${(await robot.createVSwitch(name, vlan)).id}`;
  if ((await describe(robot, `${made.id}`)).server.length === 0) return `${made.id}`;
  throw new Error(
    `Robot has a vSwitch of this name and VLAN, with servers on it. To use it, give its ID, ${made.id}; otherwise choose another VLAN.`,
  );
}

async function find(robot: RobotClient, id: string): Promise<RobotVSwitch | undefined> {
  const found = await robot.vSwitch(id);
  return found?.cancelled ? undefined : found;
}

async function describe(robot: RobotClient, id: string): Promise<RobotVSwitch> {
  const found = await find(robot, id);
  if (found === undefined)
    throw new Error(
      `the Robot account has no vSwitch ${id}, or it is cancelled. Check the ID, or run \`pulumi refresh\`.`,
    );
  return found;
}

export const vSwitchLifecycle: Lifecycle<VSwitchInputs, Switch> = {
  subject: ({ name }) => `vSwitch ${name}`,

  refuse: (olds, news) =>
    (["vlan", "existingId"] as const)
      .filter((key) => olds[key] !== news[key] && (key === "vlan" || /^\d*$/.test(news[key] ?? "")))
      .map((key) => ({
        property: key,
        reason: `it was ${olds[key] ?? "not set"}, and a change would cut off every server. Put it back.`,
      })),

  async apply(inputs, olds) {
    const robot = robotClient(inputs.credentials);
    const id = inputs.existingId ?? olds?.result.id ?? (await findOrCreate(robot, inputs));
    const { vlan } = await describe(robot, id);
    if (vlan !== inputs.vlan)
      throw new Error(
        `vSwitch ${id} has VLAN ${vlan}, and the spec says ${inputs.vlan}. Set vlan to ${vlan}.`,
      );
    return { id };
  },

  drift: async ({ credentials, result }) => (await find(robotClient(credentials), result.id)) && {},

  async remove({ credentials, existingId, result }) {
    const robot = robotClient(credentials);
    if (existingId !== undefined) return;
    const { left } = await poll("Robot has disconnected the stack's servers", SETTLE_SECONDS, async () => {
      const servers = (await find(robot, result.id))?.server;
      return servers?.some(({ status }) => status === "in process") ? undefined : { left: servers };
    });
    if (left?.length === 0) await robot.cancelVSwitch(result.id);
    else if (left)
      console.warn(`warning: vSwitch ${result.id} was not cancelled, since other servers are on it.`);
  },
};

function statusOf({ server }: RobotVSwitch, number: number): string | undefined {
  return server.find((member) => member.server_number === number)?.status;
}

/** Returns the servers that were connected before. */
async function connect(robot: RobotClient, id: string, servers: readonly number[]): Promise<number[]> {
  const found = await describe(robot, id);
  const failed = servers.filter((number) => statusOf(found, number) === "failed");
  const missing = servers.filter(
    (number) => statusOf(found, number) === undefined || failed.includes(number),
  );
  if (failed.length > 0) await robot.detach(id, failed);
  if (missing.length > 0) await robot.attach(id, missing);
  await poll("Robot has connected the server", SETTLE_SECONDS, async (note) => {
    const now = await describe(robot, id);
    const broken = servers.filter((number) => statusOf(now, number) === "failed");
    if (broken.length > 0)
      throw new Error(
        `Robot failed to connect server ${broken.join(", ")}. Run \`pulumi up\` to try again, or ask Hetzner.`,
      );
    return servers.every((number) => statusOf(now, number) === "ready") || note("it is in process");
  });
  return servers.filter((number) => !missing.includes(number));
}

interface Batch {
  servers: number[];
  started: boolean;
  done: Promise<number[]>;
}

const lastBatches = new Map<string, Batch>();

/** Robot takes one change to a vSwitch at a time and few in an hour, so servers that arrive during one share the next. */
function connectInBatch(robot: RobotClient, id: string, server: number): Promise<number[]> {
  const last = lastBatches.get(id);
  if (last && !last.started) {
    last.servers.push(server);
    return last.done;
  }
  const start = (): Promise<number[]> => {
    batch.started = true;
    return connect(robot, id, batch.servers);
  };
  const batch: Batch = {
    servers: [server],
    started: false,
    done: Promise.resolve(last?.done).then(start, start),
  };
  lastBatches.set(id, batch);
  return batch.done;
}

export interface PortInputs {
  credentials: Credentials;
  vSwitchId: string;
  serverNumber: number;
  /** Whether the vSwitch is not the stack's own. */
  shared: boolean;
}

export const portLifecycle: Lifecycle<PortInputs, { keep: boolean }> = {
  subject: ({ serverNumber }) => `server ${serverNumber} on the vSwitch`,

  async apply({ credentials, vSwitchId, serverNumber, shared }, olds) {
    const before = await connectInBatch(robotClient(credentials), vSwitchId, serverNumber);
    // A server that was on the user's own vSwitch before stays on it.
    return olds?.result ?? { keep: shared && before.includes(serverNumber) };
  },

  async drift({ credentials, vSwitchId, serverNumber }) {
    const found = await find(robotClient(credentials), vSwitchId);
    return found && (statusOf(found, serverNumber) ?? "failed") !== "failed" ? {} : undefined;
  },

  async remove({ credentials, vSwitchId, serverNumber, result }) {
    if (!result.keep) await robotClient(credentials).detach(vSwitchId, [serverNumber]);
  },
};
