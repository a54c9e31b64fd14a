/** Servers that hang, and servers that are cut off from the rest, as rules at the lab's router. */
import { CLIENTS } from "../addresses";
import { run } from "../run";

/** A machine, and the router's ends of its cables. A name may end in `*`. */
export interface Cabling {
  machine: string;
  links: string[];
}

export class Outages {
  private readonly hung = new Map<string, string[]>();
  private readonly cutOff = new Map<string, string[]>();
  private pending: Promise<unknown> = Promise.resolve();

  hang({ machine, links }: Cabling): Promise<void> {
    this.hung.set(machine, links);
    return this.enforce();
  }

  /** For when a machine loses its power. */
  async endHang(machine: string): Promise<void> {
    if (this.hung.delete(machine)) await this.enforce();
  }

  partition(machines: Cabling[], cut: boolean): Promise<void> {
    for (const { machine, links } of machines) {
      if (cut) this.cutOff.set(machine, links);
      else this.cutOff.delete(machine);
    }
    return this.enforce();
  }

  private async enforce(): Promise<void> {
    const [hung, cutOff] = [[...this.hung.values()].flat(), [...this.cutOff.values()].flat()];
    const reachable = [...cutOff, ...Object.keys(CLIENTS)];
    const rules = (match: string, links: string[], verdict: string): string =>
      links.map((link) => `${match} "${link}" ${verdict}`).join("\n");
    const input = `table inet outages
delete table inet outages
table inet outages {
  chain from_hung {
    type filter hook prerouting priority -300;
    ${rules("iifname", hung, "drop")}
  }
  chain to_hung {
    type filter hook postrouting priority -10;
    ${rules("oifname", hung, "drop")}
  }
  chain from_cut_off {
    ${rules("oifname", reachable, "accept")}
    drop
  }
  chain to_cut_off {
    ${rules("iifname", reachable, "accept")}
    drop
  }
  chain partition {
    type filter hook forward priority -10;
    ${rules("iifname", cutOff, "goto from_cut_off")}
    ${rules("oifname", cutOff, "goto to_cut_off")}
  }
}
`;
    const apply = (): Promise<string> => run(["nft", "--file", "-"], { input });
    await (this.pending = this.pending.then(apply, apply));
  }
}
