/** What a Network does with a server's packets: it takes them only from the server's own address, and follows only its own routes. */
import { attempt } from "../run";
import { ip } from "../world/ip";

interface Routed {
  /** Also that of its routing table. */
  id: number;
  ip_range: string;
  routes: readonly { destination: string; gateway: string }[];
}

/** The routing rules' places. The router's own addresses come after them. */
const [MAY_SEND, GATEWAYS, MAY_NOT, ROUTES] = [10, 11, 20, 30];

export class Forwarding {
  /** The router's end of each server's latest cable, by its address. */
  private readonly links = new Map<string, string>();
  private pending: Promise<unknown> = Promise.resolve();

  async plugIn(network: Routed, address: string, link: string): Promise<void> {
    this.links.set(address, link);
    await ip([
      `rule add pref ${ROUTES} iif ${link} lookup ${network.id}`,
      `rule add pref ${MAY_SEND} iif ${link} from ${address} goto ${ROUTES}`,
      `rule add pref ${MAY_NOT} iif ${link} blackhole`,
    ]);
    await this.enforce(network);
  }

  async enforce({ id, ip_range: range, routes }: Routed): Promise<void> {
    const apply = async (): Promise<void> => {
      await ip([
        `route replace throw ${range} table ${id}`,
        `route replace blackhole default metric 9999 table ${id}`,
      ]);
      if (routes.length === 0) await attempt(["ip", "route", "flush", "table", `${id}`, "type", "unicast"]);
      for (const { destination, gateway } of routes) {
        const link = this.links.get(gateway);
        if (link === undefined) continue;
        // These fail for a cable that has gone with its server, and for a rule that exists.
        await attempt([
          "ip",
          "route",
          "replace",
          destination,
          "via",
          gateway,
          "dev",
          link,
          "onlink",
          "table",
          `${id}`,
        ]);
        await attempt(["ip", "rule", "add", "pref", `${GATEWAYS}`, "iif", link, "goto", `${ROUTES}`]);
      }
    };
    await (this.pending = this.pending.then(apply, apply));
  }
}
