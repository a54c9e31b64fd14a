import type * as pulumi from "@pulumi/pulumi";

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
}

/** What the first step on a host sets up besides its own work, to save a connection. */
export interface HostSetup {
  /** Public keys that may log in as the host's user. One that leaves this list is removed again. */
  authorizedKeys?: pulumi.Input<pulumi.Input<string>[]>;
}
