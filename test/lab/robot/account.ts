/** One Robot account: its servers, keys and vSwitches. */
import { setTimeout as sleep } from "node:timers/promises";
import { HttpError } from "../http";
import { attempt, eventually } from "../run";
import type { LabPaths } from "../world/host";
import { ip, type Network, PRIVATE } from "../world/network";
import { Machine } from "./machine";

/** An error in the web service's shape. */
export function robotError(status: number, code: string, details: object = {}): HttpError {
  return new HttpError(
    status,
    JSON.stringify({ error: { status, code, message: code.toLowerCase().replaceAll("_", " "), ...details } }),
  );
}

export interface VSwitch {
  id: number;
  name: string;
  vlan: number;
  cancelled: boolean;
  /** By server number. */
  statuses: Map<number, string>;
}

const VSWITCH_MTU = 1400;

export class Account {
  readonly machines = new Map<number, Machine>();
  readonly keys = new Map<string, { name: string; fingerprint: string; data: string }>();
  readonly vSwitches = new Map<number, VSwitch>();
  private ports = 0;

  constructor(
    private readonly paths: LabPaths,
    private readonly network: Network,
  ) {}

  machine(number: number): Machine {
    const machine = this.machines.get(number);
    if (machine === undefined) throw robotError(404, "SERVER_NOT_FOUND");
    return machine;
  }

  owns(address: string): boolean {
    return [...this.machines.values()].some(({ system }) => system.attachment.ipv4 === address);
  }

  async deliver(number: number, publicKey: string): Promise<{ address: string; hostKey: string }> {
    const machine = new Machine(number, this.machines.size + 1, this.paths, this.network);
    this.machines.set(number, machine);
    machine.plugIn = async (): Promise<void> => {
      for (const vSwitch of this.vSwitches.values())
        if (vSwitch.statuses.has(number)) await this.plug(vSwitch, machine);
    };
    const hostKey = await machine.deliver(publicKey);
    await eventually("sshd", async () => (await machine.host.exec("systemctl is-active ssh")).status === 0);
    return { address: machine.system.attachment.ipv4, hostKey };
  }

  bridgeOf(id: number): string {
    return `${PRIVATE}sw${id}`;
  }

  async createVSwitch(name: string, vlan: number): Promise<VSwitch> {
    const vSwitch = {
      id: 50_001 + this.vSwitches.size,
      name,
      vlan,
      cancelled: false,
      statuses: new Map<number, string>(),
    };
    this.vSwitches.set(vSwitch.id, vSwitch);
    await ip([
      `link add ${this.bridgeOf(vSwitch.id)} mtu ${VSWITCH_MTU} type bridge`,
      `link set ${this.bridgeOf(vSwitch.id)} up`,
    ]);
    return vSwitch;
  }

  /** This kernel has no 802.1Q, so a port is a veth under the VLAN's usual name. Like a new VLAN, it is down and has its parent's MTU. */
  private async plug({ id, vlan }: VSwitch, { system }: Machine): Promise<void> {
    const link = `${PRIVATE}port${++this.ports}`;
    const peer = `peer name eth0.${vlan} mtu 1500 netns ${this.network.namespaceOf(system.attachment.name)}`;
    await ip([
      `link add ${link} mtu ${VSWITCH_MTU} type veth ${peer}`,
      `link set ${link} master ${this.bridgeOf(id)} up`,
    ]);
  }

  /** Takes a while, as the real one does. */
  connect(vSwitch: VSwitch, machines: readonly Machine[]): void {
    for (const machine of machines) {
      vSwitch.statuses.set(machine.number, "in process");
      void sleep(1500)
        .then(() => this.plug(vSwitch, machine))
        .then(
          () => "ready",
          () => "failed",
        )
        .then((status) => vSwitch.statuses.set(machine.number, status));
    }
  }

  async disconnect(vSwitch: VSwitch, machines: readonly Machine[]): Promise<void> {
    for (const { number, system } of machines) {
      vSwitch.statuses.delete(number);
      await attempt([
        "nsenter",
        `--net=${this.network.namespaceOf(system.attachment.name)}`,
        "ip",
        "link",
        "delete",
        `eth0.${vSwitch.vlan}`,
      ]);
    }
  }
}
