/** Home routers. Each has one machine behind it, forwards only its SSH, and gives every connection a random port. */
import { run } from "../run";
import { ip } from "./ip";

export const NAT_SSH_PORT = 2222;
const [ROUTER, MACHINE] = ["192.168.1.1", "192.168.1.20"];

const RULES = `table ip home {
  chain inbound {
    type nat hook prerouting priority dstnat;
    iifname "eth0" tcp dport ${NAT_SSH_PORT} dnat to ${MACHINE}:22
  }
  chain outbound {
    type nat hook postrouting priority srcnat;
    oifname "eth0" masquerade random
  }
  chain unasked {
    type filter hook input priority filter;
    iifname "eth0" ct state new drop
  }
}`;

interface Line {
  name: string;
  ipv4: string;
  ipv6: string;
}

interface Internet {
  namespaceOf(name: string): string;
  attach(line: Line): Promise<void>;
  detach(name: string): Promise<void>;
}

export class NatRouters {
  private readonly lines = new Map<string, Line>();

  constructor(private readonly internet: Internet) {}

  /** For a machine whose namespace exists. */
  async plugIn({ name, ...addresses }: Line): Promise<void> {
    const line = { name: `${name}-nat`, ...addresses };
    await this.internet.attach(line);
    this.lines.set(name, line);
    const [router, machine] = [this.internet.namespaceOf(line.name), this.internet.namespaceOf(name)];
    await ip(
      [
        `link add lan type veth peer name eth0 netns ${machine}`,
        `address add ${ROUTER}/24 dev lan`,
        "link set lan up",
      ],
      router,
    );
    await ip(
      [`address add ${MACHINE}/24 dev eth0`, "link set eth0 up", `route add default via ${ROUTER}`],
      machine,
    );
    const enter = ["nsenter", `--net=${router}`];
    await run([...enter, "sysctl", "--quiet", "net.ipv4.ip_forward=1"]);
    await run([...enter, "nft", "--file", "-"], { input: RULES });
  }

  async unplug(name: string): Promise<void> {
    const line = this.lines.get(name);
    if (line && this.lines.delete(name)) await this.internet.detach(line.name);
  }

  /** As when a provider hands out another address. The kernel forgets the connections that had the old one. */
  async renumber(name: string, ipv4: string): Promise<void> {
    const line = this.lines.get(name);
    if (line === undefined) throw new Error(`${name} is not behind a router that runs`);
    await ip(
      [`address add ${ipv4}/32 dev eth0`, `address delete ${line.ipv4}/32 dev eth0`],
      this.internet.namespaceOf(line.name),
    );
    await ip([`route delete ${line.ipv4}/32`, `route add ${ipv4}/32 dev ${line.name}`]);
    line.ipv4 = ipv4;
  }
}
