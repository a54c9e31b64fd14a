/** An agent's local load balancer. It learns the servers from the `kubernetes` endpoints, and remembers them. */
import { existsSync } from "node:fs";
import net from "node:net";
import { keepReconciling, type Kube } from "../kube";
import { hostAndPort } from "../../http";
import { splice } from "../../splice";
import { DATA, read, write } from "./system";

export const BALANCER_URL = "https://127.0.0.1:6444";
const FILE = `${DATA}/agent/etc/k3s-agent-load-balancer.json`;

interface Saved {
  ServerURL: string;
  /** Each is `host:port`. */
  ServerAddresses: string[];
}

export class Balancer {
  private addresses: string[];
  /** The last resort, whether or not the endpoints list it. */
  private readonly fallback: string;

  constructor(private readonly serverUrl: string) {
    const saved = existsSync(FILE) ? (JSON.parse(read(FILE)) as Saved) : undefined;
    this.fallback = new URL(serverUrl).host;
    this.addresses = saved?.ServerURL === serverUrl ? saved.ServerAddresses : [this.fallback];
    this.save();
    net
      .createServer((client) =>
        this.connect(
          client.on("error", () => undefined),
          [...new Set([...this.addresses, this.fallback])],
        ),
      )
      .listen(6444, "127.0.0.1");
  }

  follow(kube: Kube): void {
    const learn = async (): Promise<void> => {
      const { subsets } = await kube.call<{ subsets?: { addresses: { ip: string }[] }[] }>(
        "GET",
        "/api/v1/namespaces/default/endpoints/kubernetes",
      );
      const found = subsets?.[0]?.addresses.map(({ ip }) => hostAndPort(ip, 6443)) ?? [];
      if (found.length === 0) return;
      this.addresses = [...new Set([...this.addresses.filter((one) => found.includes(one)), ...found])];
      this.save();
    };
    keepReconciling("load balancer", learn, 3000);
  }

  private save(): void {
    write(FILE, { ServerURL: this.serverUrl, ServerAddresses: this.addresses } satisfies Saved);
  }

  private connect(client: net.Socket, [address, ...rest]: string[]): void {
    if (address === undefined) return void client.destroy();
    const server = net.connect({ host: address.replace(/^\[|\]?:6443$/g, ""), port: 6443, timeout: 2000 });
    const next = (): void => {
      server.destroy();
      this.addresses = this.addresses.toSorted((a, b) => Number(a === address) - Number(b === address));
      this.connect(client, rest);
    };
    server
      .once("error", next)
      .once("timeout", next)
      .once("connect", () => splice(client, server.setTimeout(0).off("error", next)));
  }
}
