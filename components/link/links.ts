import * as pulumi from "@pulumi/pulumi";
import type { Host, HostSetup } from "../host/host";
import { deliverRuntime, withRuntime } from "../host/runtime";
import { refuseInputs } from "../pulumi/refusal";
import { setupInput, setupSettings } from "../host/setup";
import { createStep } from "../host/step";
import { checkDistinct } from "../plan/network/mesh";
import { PRIVATE_INTERFACE } from "../plan/base/ports";
import { addressAt } from "../plan/base/cidrs";
import { mapValues } from "../plan/base/values";
import { LINK } from "./steps";

/** A Cloud server, with `mac`; or a Robot server, with `vlan` and `subnet`. */
export interface LinkHost {
  host: Host;
  address: string;
  /** Of its interface in the Network. */
  mac?: pulumi.Input<string>;
  vlan?: number;
  /** The vSwitch's range. */
  subnet?: string;
  /** Whether an address that it has on the VLAN already wins over `address`. Default: false. */
  keepAddress?: boolean;
  /** For a Cloud server without a public address: it reaches the internet through the Network's default route. Default: false. */
  egress?: boolean;
  setup?: HostSetup;
  /** Set it for the hosts of a K3sWorkers, which get new scripts from the control planes. Then no new script runs a step here. Default: false. */
  selfUpdating?: boolean;
}

export interface PrivateLinksArgs {
  /** By name. */
  hosts: Record<string, LinkHost>;
  /** The Network's whole range. */
  range: pulumi.Input<string>;
  /** Of the narrowest link: 1400 with a vSwitch, and otherwise 1450. */
  mtu: number;
}

export interface LinkedHost {
  /** Steps on it wait until it has its address. */
  host: Host;
  addresses: pulumi.Output<string[]>;
  interface: pulumi.Output<string>;
}

/** The hosts' side of a private network: each one's interface, address, route and MTU, at every boot. */
export class PrivateLinks extends pulumi.ComponentResource {
  /** By name. */
  readonly members: Record<string, LinkedHost>;
  /** The systemd unit that sets the interface up. */
  readonly unit: string = "hetzner-k3s-link.service";

  constructor(name: string, { hosts, range, mtu }: PrivateLinksArgs, opts?: pulumi.ComponentResourceOptions) {
    const vague = Object.entries(hosts).filter(
      ([, { mac, vlan, subnet }]) => (mac === undefined) === (vlan === undefined || subnet === undefined),
    );
    refuseInputs(
      vague.map(([member]) => ({
        path: ["hosts", member],
        cause: "its kind of link is unclear",
        remedy: "Give either mac, or vlan and subnet",
      })),
    );
    super("hetzner-k3s:index:PrivateLinks", name, {}, opts);

    this.members = mapValues(hosts, ({ host, setup, selfUpdating, egress, ...link }, node): LinkedHost => {
      // A Cloud server's gateway is the Network's first address; a Robot server's, its subnet's.
      const gateway = pulumi.output(link.subnet ?? range).apply((cidr) => addressAt(cidr, 1));
      const fixedName = link.mac === undefined ? undefined : PRIVATE_INTERFACE;
      const settings = {
        ...link,
        interface: fixedName,
        range,
        gateway,
        egress: egress || undefined,
        mtu,
        setup: setupSettings(setup),
      };
      const first = deliverRuntime(`${name}-${node}`, node, { host, selfUpdating, setup }, this);
      const step = createStep(
        `${name}-${node}`,
        LINK,
        { node, ...first, settings, input: setupInput(setup) },
        { parent: this },
      );
      const found = step.result();
      return {
        host: withRuntime(host, [step]),
        addresses: link.keepAddress
          ? found.address.apply((kept) => unlessTaken(node, kept, hosts))
          : pulumi.output([link.address]),
        interface: fixedName === undefined ? found.interface : pulumi.output(fixedName),
      };
    });
    this.registerOutputs({});
  }
}

function unlessTaken(node: string, kept: string, hosts: Record<string, LinkHost>): string[] {
  refuseInputs(checkDistinct({ ...mapValues(hosts, ({ address }) => [address]), [node]: [kept] }));
  return [kept];
}
