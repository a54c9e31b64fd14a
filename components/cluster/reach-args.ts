import type * as pulumi from "@pulumi/pulumi";
import type { Bastion } from "../host/host";

/** One server. A change of `serverType`, `image` or `generation` deletes it and then makes another at the same address. */
export interface GatewayArgs {
  /** Such as `cx23`. */
  serverType: string;
  /** In the cluster's network zone. It cannot change. */
  location: string;
  /** Default: debian-12. */
  image?: string;
  /** Raise it to replace the server. Default: 0. */
  generation?: number;
}

/** A person or a runner who reaches SSH and the API through WireGuard. */
export interface PeerArgs {
  /** As `wg pubkey` prints it. */
  publicKey: string;
  /** Further ports that it may reach, each one port or `first-last`: on a mesh those of the control planes, and in a private cluster those of all nodes. */
  tcpPorts?: string[];
  /** The same for UDP. */
  udpPorts?: string[];
}

export interface ForeignSsh {
  /** root (the default), or a user who may use sudo without a password. */
  user?: string;
  /** Default: 22. */
  port?: number;
  /** An unencrypted OpenSSH or PEM key. */
  privateKey: pulumi.Input<string>;
  /** Its public host key, as in `ssh-ed25519 AAAA...`. */
  hostKey: pulumi.Input<string>;
  /** Default: the cluster's `ssh.bastion`, if it has one. */
  bastion?: Bastion;
}

/** A machine with Debian or Ubuntu, on x86 or Arm. It is checked before it is changed, and nothing on it is wiped. */
export interface ForeignHostArgs {
  /** Its public IPv4 address; or with `behindNat`, any address or name at which the deployer reaches its SSH. */
  address: pulumi.Input<string>;
  ssh: ForeignSsh;
  /** Whether the other nodes cannot dial it. Only one host may be. Default: false. */
  behindNat?: boolean;
  /** Whether it is refused if its path to the coordinator is too narrow for the mesh, or cannot be measured. Default: true. */
  checkMtu?: boolean;
  /** Of its Node. */
  labels?: Record<string, string>;
  /** Of its Node, at most 16 KiB. A change restarts nothing, and one that leaves the map is removed. */
  annotations?: Record<string, string>;
  /** Each as `key=value:Effect`. */
  taints?: string[];
  /** Keys of k3s's config.yaml for this host. */
  // eslint-disable-next-line @typescript-eslint/no-explicit-any -- Pulumi's analyser takes no `unknown`
  k3sConfig?: Record<string, any>;
  /** Raise it to drain and reboot the host. Default: 0. */
  rebootGeneration?: number;
  /** Installed from the distribution before k3s. They stay installed. */
  packages?: string[];
  /** Set at once and at every boot. One that leaves the map gets its earlier value back. */
  sysctls?: Record<string, string>;
  /** Runs as root before k3s is installed, and again whenever it changes. It is kept secret. */
  setupScript?: pulumi.Input<string>;
}
