import type * as pulumi from "@pulumi/pulumi";
import { after } from "../pulumi/ordering";

/** A host through which the deployer reaches others over SSH. */
export interface Bastion {
  address: pulumi.Input<string>;
  /** Default: 22. */
  port?: pulumi.Input<number>;
  /** Default: root. */
  user?: pulumi.Input<string>;
  /** An unencrypted OpenSSH or PEM key. */
  privateKey: pulumi.Input<string>;
  /** Its public host key, as in `ssh-ed25519 AAAA...`. */
  hostKey: pulumi.Input<string>;
}

/** A machine with Debian or Ubuntu and systemd, and how to reach it. */
export interface Host {
  /** Changes when the machine is replaced or reinstalled, and at no other time. */
  id: pulumi.Input<string>;
  address: pulumi.Input<string>;
  /** Default: 22. */
  port?: pulumi.Input<number>;
  /** root (the default), or a user who may use sudo without a password. */
  user?: pulumi.Input<string>;
  /** An unencrypted OpenSSH or PEM key. */
  privateKey: pulumi.Input<string>;
  /** Its public host key, as in `ssh-ed25519 AAAA...`. Every connection checks it. */
  hostKey: pulumi.Input<string>;
  bastion?: Bastion;
  /** With it, another address or bastion alone runs none of the host's own steps, which previews then show as replaced when they do run. Setting it runs some once. Default: false. */
  routeMayChange?: boolean;
}

/** What the first step on a host sets up besides its own work, to save a connection. */
export interface HostSetup {
  /** Public keys that may log in as the host's user. One that leaves this list is removed again. */
  authorizedKeys?: pulumi.Input<pulumi.Input<string>[]>;
  /** Installed from the distribution. One that leaves this list stays installed. */
  packages?: string[];
  /** Set now and at every boot. One that leaves this map gets its earlier value back. */
  sysctls?: Record<string, string>;
  /** Whether security updates are installed daily. They never reboot the host. Default: as the system has it. */
  securityUpdates?: boolean;
  /** The size of a swap file, in GiB. Default: none. */
  swapGib?: number;
  /** What Cluster gives a node with volumes or floating IPs. Their contents are no part of the interface. */
  volumes?: Record<string, string>;
  floatingIps?: string[];
  /** Runs as root after the rest, and again whenever it changes. It is kept secret. */
  script?: pulumi.Input<string>;
}

/** For the steps that act on the whole cluster. Their host has to be up anyway, and they are updated in place. */
export function coordinating(host: Host): Host {
  return { ...host, routeMayChange: false };
}

/**
 * The same host, on which steps wait for `resources`. The address carries the dependency: the ID
 * triggers replacements, which would then spread from one node to all.
 */
export function hostAfter(host: Host, resources: readonly pulumi.Resource[]): Host {
  return { ...host, address: after(host.address, resources) };
}
