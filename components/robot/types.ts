import type * as pulumi from "@pulumi/pulumi";

export interface RobotSsh {
  /** root (the default), or a user who may use sudo without a password. */
  user?: string;
  /** Default: 22. */
  port?: number;
  /** Required to adopt a server. With `install`, the default is the cluster's own key. */
  privateKey?: pulumi.Input<string>;
  /** Required to adopt a server: its public host key, as in `ssh-ed25519 AAAA...`. */
  hostKey?: pulumi.Input<string>;
}

export interface Partition {
  /** Such as `/var`, or `swap`. */
  mount: string;
  /** ext4 (the default), ext3, xfs, btrfs, swap or esp. */
  filesystem?: string;
  /** Such as `100G`; or `all` for the rest, in the last partition. */
  size: string;
}

/** Wipes the server's disks and installs a new system, once. */
export interface RobotInstall {
  /** The server's main IPv4 address. Robot must confirm it, so that a mistyped number wipes nothing. */
  wipeDisksOf: string;
  /** Default: debian-12. */
  image?: string;
  /** Such as `nvme0n1`, or a path in /dev/disk/by-id, since names can swap between boots. Default: all drives. */
  drives?: string[];
  /** none, 0, 1, 5, 6 or 10. Default: 1, or none on a single drive. */
  raidLevel?: string;
  /** An EFI partition is added where one is needed. Default: 1 GB for /boot, the rest for /, and no swap. */
  partitions?: Partition[];
  /** Only raising it wipes an installed server again. Default: 0. */
  generation?: number;
}

/** A dedicated server: adopted as it runs, or with `install` installed anew. */
export interface RobotMachine {
  serverNumber: number;
  ssh?: RobotSsh;
  install?: RobotInstall;
}

/** Lets traffic in on the public interface. */
export interface InboundRule {
  /** tcp, udp or icmp. */
  protocol: string;
  /** One port, or `first-last`. */
  port?: string;
  sourceIps: pulumi.Input<pulumi.Input<string>[]>;
}
