/** One Robot account: its servers, keys and vSwitches. */
import { setTimeout as sleep } from "node:timers/promises";
import { HttpError } from "../http";
import type { Suite } from "../machine/install";
import { eventually } from "../run";
import type { MakeHost } from "../world/host";
import { ip } from "../world/ip";
import { PRIVATE } from "../world/network";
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

  constructor(private readonly makeHost: MakeHost) {}

  machine(number: number): Machine {
    const machine = this.machines.get(number);
    if (machine === undefined) throw robotError(404, "SERVER_NOT_FOUND");
    return machine;
  }

  owns(address: string): boolean {
    return [...this.machines.values()].some(({ system }) => system.attachment.ipv4 === address);
  }

  async deliver(
    number: number,
    publicKey: string,
    suite: Suite,
  ): Promise<{ address: string; hostKey: string }> {
    const machine = new Machine(number, this.machines.size + 1, suite, this.makeHost);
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

  private plug({ id, vlan }: VSwitch, { host }: Machine): Promise<void> {
    return host.joinVlan(vlan, this.bridgeOf(id), VSWITCH_MTU);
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
    for (const { number, host } of machines) {
      vSwitch.statuses.delete(number);
      await host.leaveVlan(vSwitch.vlan);
    }
  }
}
