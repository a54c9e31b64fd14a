/** A Robot server from being taken over to being let go. It is never ordered or cancelled, and letting go wipes nothing. */
import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { runStep, type Target, tryLogin } from "../host/ssh";
import { CLIENT_KEY } from "../host/steps";
import { formatProblem } from "../plan/base/problems";
import { type AccountServer, checkInAccount, type RobotIpv6 } from "../plan/nodes/robot";
import { blockedBySwitch, closedBy, findIpv6, findObstacles, type Needs } from "../plan/nodes/robot-host";
import type { InstallSpec } from "../plan/spec/robot-schema";
import { letGo, ownedElsewhere, refuseOver } from "./claim";
import { robotClient, type RobotClient } from "./client";
import { inspect } from "./inspect";
import { ensureInstalled, forgetDeployerKey, publicHalf } from "./install";
import type { Lifecycle, State } from "./lifecycle";
import { CLAIM } from "./steps";
import type { Credentials } from "./transport";

export interface MachineInputs {
  credentials: Credentials;
  serverNumber: number;
  /** In Robot, where the CCM expects the Node's. */
  name: string;
  role: string;
  /** Tells this cluster from any other, one of the same name too. */
  owner: string;
  ssh: Omit<Target, "address" | "hostKey"> & { hostKey?: string };
  /** Where its SSH is reached, if its main address is closed. */
  tunnelAddress?: string;
  install?: InstallSpec;
  ipv6?: RobotIpv6;
  needs: Needs;
  /** What the host firewall will leave open, if there is one. */
  open?: { protocol: string; port?: string }[];
  bootSeconds: number;
}

export interface Machine {
  /** The name that it joined with, whatever Robot says now. */
  name: string;
  address: string;
  ipv6Address?: string;
  hostKey: string;
  /** Changes when the system is installed anew. */
  hostId: string;
  /** What the host holds as its owner. It differs for each taking over, so that a replaced resource undoes nothing of its successor's. */
  claim: string;
}

async function hostKeyOf(
  robot: RobotClient,
  inputs: MachineInputs,
  address: string,
  olds: State<MachineInputs, Machine> | undefined,
  installed: boolean,
): Promise<string> {
  const { install, ssh, serverNumber, name: node, bootSeconds } = inputs;
  if (install === undefined) return ssh.hostKey ?? "";
  if (installed && olds) return olds.result.hostKey;
  return ensureInstalled(robot, {
    serverNumber,
    node,
    install,
    target: { ...ssh, address },
    current: olds && { ...olds.ssh, ...olds.result },
    bootSeconds,
  });
}

/** Looks first, and changes nothing on a host that is not fit. */
async function takeOver(
  inputs: MachineInputs,
  target: Target & { hostKey: string },
  subnet: string,
  olds: Machine | undefined,
): Promise<Machine> {
  const reached = { ...target, address: inputs.tunnelAddress ?? target.address };
  const facts = await inspect(reached);
  const ipv6 = inputs.ipv6 && findIpv6(facts, subnet, inputs.ipv6);
  if (!facts.owner.startsWith(`${inputs.owner} `)) {
    const other = facts.owner === "" ? [] : [ownedElsewhere(facts.owner)];
    refuseOver(
      other.length > 0 ? other : [...findObstacles(facts, inputs.needs), ...(ipv6?.obstacles ?? [])],
    );
    const closed = inputs.open ? closedBy(inputs.open, facts) : [];
    if (closed.length > 0)
      console.warn(
        `warning: the firewall of ${inputs.name} closes ports that are listening now: ${closed.join(", ")}. To keep them open, set firewall: false.`,
      );
  }
  const claim = olds?.claim ?? `${inputs.owner} ${randomUUID()}`;
  await runStep(
    reached,
    inputs.name,
    CLAIM,
    { owner: claim, addAddress: ipv6?.missing ? ipv6.address : undefined },
    {},
  );
  return {
    name: inputs.name,
    address: target.address,
    ipv6Address: ipv6?.address,
    hostKey: target.hostKey,
    hostId: `${inputs.serverNumber}-${facts.machineId}`,
    claim,
  };
}

async function confirmed(
  robot: RobotClient,
  inputs: MachineInputs,
): Promise<AccountServer & { server_ip: string }> {
  const server = await robot.server(inputs.serverNumber);
  refuseOver(checkInAccount(inputs, server ? [server] : [], []).map(formatProblem));
  return server as AccountServer & { server_ip: string };
}

/** A new key is installed with the one that it replaces, which stays until its owner takes it out. */
async function handOver(
  robot: RobotClient,
  { ssh, tunnelAddress, name }: MachineInputs,
  olds: State<MachineInputs, Machine>,
): Promise<void> {
  const { address, hostKey } = olds.result;
  const target = { ...ssh, address: tunnelAddress ?? address, hostKey: ssh.hostKey ?? hostKey };
  if ((await tryLogin(target)) === "in") return;
  const input = { accepted: publicHalf(ssh.privateKey).data, revoked: [] };
  await runStep({ ...target, privateKey: olds.ssh.privateKey }, name, CLIENT_KEY, {}, input);
  if (olds.install) await forgetDeployerKey(robot, olds.ssh.privateKey);
}

async function apply(inputs: MachineInputs, olds?: State<MachineInputs, Machine>): Promise<Machine> {
  const robot = robotClient(inputs.credentials);
  const { serverNumber, install, ssh } = inputs;
  const { server_ip: address, server_name, server_ipv6_net: subnet } = await confirmed(robot, inputs);
  const installed =
    install === undefined || (olds?.install !== undefined && olds.install.generation >= install.generation);
  if (installed && install && !isDeepStrictEqual(install, olds?.install)) {
    console.warn(
      `warning: ${inputs.name} is installed already, so its changed install settings apply only once install.generation rises.`,
    );
  }

  if (olds && olds.ssh.privateKey !== ssh.privateKey && installed) await handOver(robot, inputs, olds);

  let machine = olds?.result;
  if (
    machine === undefined ||
    !installed ||
    address !== machine.address ||
    // Another bastion leads to the same host, which may be down.
    !isDeepStrictEqual({ ...ssh, bastion: undefined }, { ...olds?.ssh, bastion: undefined })
  ) {
    const firewall = await robot.firewall(serverNumber);
    refuseOver(firewall ? blockedBySwitch(firewall, address, inputs.needs, inputs.ipv6 !== undefined) : []);
    machine = await takeOver(
      inputs,
      { ...ssh, address, hostKey: await hostKeyOf(robot, inputs, address, olds, installed) },
      `${subnet}/64`,
      machine,
    );
  }
  // The CCM initialises no Node whose server has another name, and deletes it when it is down.
  if (server_name !== inputs.name) await robot.rename(serverNumber, inputs.name);
  return machine;
}

export const machineLifecycle: Lifecycle<MachineInputs, Machine> = {
  subject: ({ serverNumber }) => `Robot server ${serverNumber}`,

  refuse: (olds, news) =>
    (["name", "role", "ipv6"] as const)
      .filter((key) => olds[key] !== news[key])
      .map((key) => ({
        property: key,
        reason: `it joined as "${olds[key]}", and cannot become "${news[key]}" in place. Take the server out of the spec, run \`pulumi up\`, and put it back.`,
      })),

  apply,

  async drift({ credentials, serverNumber }) {
    const server = await robotClient(credentials).server(serverNumber);
    return server && { name: server.server_name };
  },

  async remove({ credentials, ssh, tunnelAddress, install, result }) {
    const target = { ...ssh, ...result };
    // The uninstall ends the tunnel, and opens the main address.
    await letGo(
      [...(tunnelAddress ? [{ ...target, address: tunnelAddress }] : []), target],
      result.name,
      result.claim,
    );
    if (install === undefined) return;
    await forgetDeployerKey(robotClient(credentials), ssh.privateKey).catch((error: Error) =>
      console.warn(`warning: this stack's SSH key stays in Robot: ${error.message}`),
    );
  },
};
