import * as hcloud from "@pulumi/hcloud";
import * as pulumi from "@pulumi/pulumi";
import { after } from "../pulumi/ordering";
import { refuseInputs } from "../pulumi/refusal";
import { quote } from "../plan/base/problems";
import { addressAt, within } from "../plan/base/cidrs";

export interface VSwitchCoupling {
  id: pulumi.Input<string>;
  cidr: string;
}

export interface PrivateNetworkArgs {
  /** Of a new Network. */
  name: string;
  /** Of an existing Network, which then only gets the subnets. */
  id?: pulumi.Input<string>;
  /** The CIDR of a new Network. It holds all the subnets. */
  cidr: string;
  /** Such as `eu-central`. */
  networkZone: string;
  serverCidr: string;
  loadBalancerCidr: string;
  vSwitch?: VSwitchCoupling;
  labels?: Record<string, string>;
}

/** A Hetzner Network, with a subnet each for servers, load balancers and a vSwitch. */
export class PrivateNetwork extends pulumi.ComponentResource {
  /** Available once all subnets exist. */
  readonly networkId: pulumi.Output<string>;
  /** The Network's whole CIDR, which for an existing one may be wider than `cidr`. */
  readonly range: pulumi.Output<string>;
  /** Its first address, through which its servers reach everything. */
  readonly router: pulumi.Output<string>;
  /** For `dependsOn`. */
  readonly subnets: pulumi.Resource[];
  readonly serverSubnetId: pulumi.Output<string>;
  readonly loadBalancerSubnetId: pulumi.Output<string>;

  constructor(name: string, args: PrivateNetworkArgs, opts?: pulumi.ComponentResourceOptions) {
    super("hetzner-k3s:index:PrivateNetwork", name, {}, opts);
    // Deleting one of these first would cut the nodes off from each other.
    const child = { parent: this, deleteBeforeReplace: false };
    const id =
      args.id === undefined
        ? new hcloud.Network(name, { name: args.name, ipRange: args.cidr, labels: args.labels }, child).id
        : pulumi.output(args.id);
    this.range = args.id === undefined ? pulumi.output(args.cidr) : existingCidr(id, args.cidr, this);
    this.router = this.range.apply((cidr) => addressAt(cidr, 1));

    const networkId = pulumi.all([id, this.range]).apply(([known]) => Number(known));
    const subnet = (
      part: string,
      ipRange: string,
      vSwitchId?: pulumi.Input<string>,
    ): hcloud.NetworkSubnet => {
      const kind =
        vSwitchId === undefined
          ? { type: "cloud" }
          : { type: "vswitch", vswitchId: pulumi.output(vSwitchId).apply(Number) };
      return new hcloud.NetworkSubnet(
        `${name}-${part}`,
        { networkId, networkZone: args.networkZone, ipRange, ...kind },
        child,
      );
    };
    const servers = subnet("servers", args.serverCidr);
    const balancers = subnet("load-balancers", args.loadBalancerCidr);
    const coupling = args.vSwitch ? [subnet("vswitch", args.vSwitch.cidr, args.vSwitch.id)] : [];
    this.subnets = [servers, balancers, ...coupling];
    this.networkId = after(id.apply(String), this.subnets);
    this.serverSubnetId = servers.id;
    this.loadBalancerSubnetId = balancers.id;
    this.registerOutputs({});
  }
}

function existingCidr(
  id: pulumi.Output<string>,
  cidr: string,
  parent: pulumi.Resource,
): pulumi.Output<string> {
  return hcloud.getNetworkOutput({ id: id.apply(Number) }, { parent }).apply(({ name, ipRange }) => {
    const cause = `${quote(cidr)} is not within the Network ${quote(name)} (${ipRange})`;
    refuseInputs(
      within(cidr, ipRange)
        ? []
        : [{ path: ["network", "nodeCidrs"], cause, remedy: "Choose a part of it that no subnet has" }],
    );
    return ipRange;
  });
}
