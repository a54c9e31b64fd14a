/** Machines that are not Hetzner's. */
import sshpk from "sshpk";
import type { Suite } from "../machine/install";
import { eventually } from "../run";
import type { Host, MakeHost } from "./host";
import { ip } from "./ip";
import { NAT_SSH_PORT } from "./nat";
import type { Network } from "./network";

export interface ForeignOrder {
  /** Of its user `admin`, who may use sudo. */
  publicKey: string;
  behindNat?: boolean;
  suite?: Suite;
}

export interface ForeignAccess {
  address: string;
  port: number;
  user: string;
  hostKey: string;
}

export class Elsewhere {
  readonly hosts = new Map<string, Host>();

  constructor(
    private readonly network: Network,
    private readonly makeHost: MakeHost,
  ) {}

  /** `name` is also that of its cable, so it has at most 11 characters. */
  async add(
    name: string,
    { publicKey, behindNat = false, suite = "bookworm" }: ForeignOrder,
  ): Promise<ForeignAccess> {
    const number = 200 + this.hosts.size;
    const address = `198.51.100.${number}`;
    const uplink = behindNat ? "nat" : "ipv4";
    const host = this.makeHost({
      attachment: { name, ipv4: address, ipv6: `2001:db8:f${number}::/64`, uplink },
      suite,
    });
    this.hosts.set(name, host);
    const key = sshpk.generatePrivateKey("ed25519");
    const hostKey = key.toPublic().toString("ssh").split(" ").slice(0, 2).join(" ");
    const config = {
      ssh_keys: { ed25519_private: key.toString("openssh"), ed25519_public: hostKey },
      users: [
        {
          name: "admin",
          shell: "/bin/bash",
          sudo: "ALL=(ALL) NOPASSWD:ALL",
          ssh_authorized_keys: [publicKey],
        },
      ],
    };
    host.write(
      "var/lib/cloud/seed/nocloud/meta-data",
      JSON.stringify({ "instance-id": name, "local-hostname": name }),
    );
    host.write("var/lib/cloud/seed/nocloud/user-data", `#cloud-config\n${JSON.stringify(config)}`);
    await host.powerOn();
    await eventually(
      `${name} to finish booting`,
      async () => (await host.exec("test -e /run/cloud-init/result.json")).status === 0,
    );
    return { address, port: behindNat ? NAT_SSH_PORT : 22, user: "admin", hostKey };
  }

  named(name: string): Host {
    const host = this.hosts.get(name);
    if (host === undefined) throw new Error(`there is no foreign host ${name}`);
    return host;
  }

  async renumber(name: string, ipv4: string): Promise<void> {
    await this.network.nat.renumber(name, ipv4);
    this.named(name).attachment.ipv4 = ipv4;
  }

  /** Larger packets are lost with no message, in both directions. */
  async narrowPath(name: string, mtu: number): Promise<void> {
    await ip([`link set ${name}${this.named(name).attachment.uplink === "nat" ? "-nat" : ""} mtu ${mtu}`]);
  }
}
