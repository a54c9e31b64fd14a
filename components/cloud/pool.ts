import * as hcloud from "@pulumi/hcloud";
import * as pulumi from "@pulumi/pulumi";
import type { Bastion, Host } from "../host/host";
import { deriveFirstContactKey } from "../host/keys";
import { awaitLogin } from "../host/provider-limits";
import { ifKnown } from "../pulumi/known";
import { withoutStackTraces } from "../pulumi/lean";
import { after, passed, protectIf } from "../pulumi/ordering";
import { refuseInputs } from "../pulumi/refusal";
import type { HeadStart } from "../plan/nodes/prefetch";
import { ADDRESS_LABEL } from "../plan/base/labels";
import { entry } from "../plan/base/values";
import { checkHostName, DEFAULT_IMAGE, placementGroupOf } from "../plan/nodes/pools";
import { checkCatalogue } from "./catalogue";
import { firstContact, userData } from "./first-contact";
import { onceRead, warnIfOff } from "./half-made";
import { checkGroupsUnused, createPlacementGroups } from "./placement";

export interface PoolNetwork {
  subnetId: pulumi.Input<string>;
  /** By server name. */
  addresses: Record<string, string>;
  /** For servers without a public address: the Network's first address. It needs a default route, and the pool a `bastion`. */
  router?: pulumi.Input<string>;
}

/** A primary IP that outlives its server. */
export interface LentAddress {
  /** For the server's label `hetzner-k3s/address`. */
  name: string;
  id: pulumi.Input<string>;
}

export interface CloudPoolArgs {
  /** The servers are named `<namePrefix>-<number>`. To change their type or location, make a pool with another prefix. */
  namePrefix: string;
  /** One number, from 1, for each server. */
  numbers: number[];
  serverType: string;
  location: string;
  /** A Debian or Ubuntu image for new servers. Default: debian-12. */
  image?: string;
  /** Hetzner labels for the servers and placement groups. */
  labels?: Record<string, string>;
  /** They apply before the first boot. Servers without a public address can have none. */
  firewallIds: pulumi.Input<pulumi.Input<string>[]>;
  /** A key in the Hetzner project, which new servers accept for root. */
  sshKeyId: pulumi.Input<string>;
  /** The private half of that key. */
  privateKey: pulumi.Input<string>;
  /** Random text from which each server's key for first contact is derived. */
  secret: pulumi.Input<string>;
  bastion?: Bastion;
  /** The name of a server that is the bastion itself. Its first contact is direct. */
  ownBastion?: string;
  /** Attaches the servers to a subnet of a Network, at the given addresses. */
  network?: PoolNetwork;
  /** By server name, for new servers. Default: each has an address of its own, which goes with it. */
  publicAddresses?: Record<string, LentAddress>;
  headStart?: HeadStart;
  /** Whether new servers are put on different machines, ten at a time. Default: true. */
  spread?: boolean;
  /** A placement group to use instead of the pool's own. */
  placementGroupId?: pulumi.Input<string>;
  /** Whether `pulumi up --replace` may delete a server first, which its fixed name calls for. Default: true. */
  replaceable?: boolean;
  /** Whether Pulumi refuses to delete the servers. Default: false. */
  protect?: boolean;
  /** About how long a new server may take to answer on SSH. Default: 300. */
  connectSeconds?: number;
  /** Whether to check the server type and image with Hetzner during a preview. Default: true. */
  checkCatalogue?: boolean;
  /** What Cluster gives a large pool, to keep within Hetzner's rate limit. It is no part of the interface. */
  turnOf?: (name: string, created: () => Promise<unknown>) => Promise<void>;
}

const PREFIX_LABEL = "hetzner-k3s/servers";

/** Cloud servers of one kind, each ready for further steps and pinned to its own host key. */
export class CloudPool extends pulumi.ComponentResource {
  /** By server name. A host's ID is the server's, and its address the public IPv4 one, or without that the one in the Network. */
  readonly hosts: Record<string, Host> = {};
  /** By server name. */
  readonly servers: Record<string, hcloud.Server> = {};

  constructor(name: string, args: CloudPoolArgs, opts?: pulumi.ComponentResourceOptions) {
    const serverName = (number: number): string => `${args.namePrefix}-${number}`;
    refuseInputs(checkHostName(serverName(Math.max(1, ...args.numbers)), ["namePrefix"]));
    super("hetzner-k3s:index:CloudPool", name, {}, opts);

    const image = args.image ?? DEFAULT_IMAGE;
    const labels = { ...args.labels, [PREFIX_LABEL]: args.namePrefix };
    const order = { ...args, path: [], image, serverNames: args.numbers.map(serverName) };
    const selector = `${PREFIX_LABEL}=${args.namePrefix}`;
    const ownGroups = args.spread !== false && args.placementGroupId === undefined;
    const earlier = earlierIds(args, selector, this);
    const dependsOn = passed(
      pulumi.all([
        args.checkCatalogue === false ? undefined : checkCatalogue({ orders: [order], selector }, this),
        ownGroups
          ? undefined
          : checkGroupsUnused(
              args.spread === false ? "spread" : "placementGroupId",
              selector,
              order.serverNames,
              this,
            ),
        earlier,
      ]),
    );
    const groups = createPlacementGroups(
      name,
      { namePrefix: args.namePrefix, numbers: ownGroups ? args.numbers : [], labels },
      { parent: this, dependsOn, deleteBeforeReplace: false },
    );

    for (const number of args.numbers) {
      const node = serverName(number);
      const key = pulumi.secret(args.secret).apply((secret) => deriveFirstContactKey(secret, node));
      const group = args.placementGroupId ?? groups.get(placementGroupOf(number))?.id;
      const lent = args.publicAddresses?.[node];
      const router = args.network?.router;
      const turn = args.turnOf?.(node, () => ifKnown(server.id));
      const server: hcloud.Server = withoutStackTraces(
        () =>
          new hcloud.Server(
            `${name}-${number}`,
            {
              name: node,
              serverType: args.serverType,
              location: args.location,
              image,
              labels: { ...labels, ...(lent && { [ADDRESS_LABEL]: lent.name }) },
              publicNets: publicNetsOf(lent, router === undefined),
              firewallIds: pulumi.output(args.firewallIds).apply((ids) => ids.map(Number)),
              placementGroupId: group === undefined ? undefined : pulumi.output(group).apply(Number),
              // Without aliasIps, the provider detaches and attaches the server at every run.
              networks: args.network && [
                { subnetId: args.network.subnetId, ip: args.network.addresses[node], aliasIps: [] },
              ],
              sshKeys: [args.sshKeyId],
              userData: pulumi
                .all([key, router])
                .apply(([pair, address]) => userData(pair, { router: address })),
            },
            {
              parent: this,
              dependsOn: turn ? passed(pulumi.all([dependsOn, turn])) : dependsOn,
              // A change to any of these would replace the server, or power it off.
              ignoreChanges: [
                "serverType",
                "location",
                "image",
                "sshKeys",
                "userData",
                "placementGroupId",
                "publicNets",
              ],
              deleteBeforeReplace: args.replaceable ?? true,
              additionalSecretOutputs: ["userData"],
              ...protectIf(args.protect),
            },
          ),
      );
      const host = {
        id: server.id,
        address:
          router === undefined
            ? onceRead(server.ipv4Address)
            : after(entry(args.network?.addresses ?? {}, node), [server]),
        privateKey: args.privateKey,
        hostKey: key.publicKey,
        bastion: node === args.ownBastion ? undefined : args.bastion,
      };
      const patienceSeconds = args.connectSeconds ?? 300;
      this.servers[node] = server;
      warnIfOff(server, node);
      const contacted = firstContact(
        `${name}-${number}-contact`,
        { node, host, patienceSeconds, once: args.headStart ?? {} },
        { parent: this, dependsOn: earlier && passed(awaitIfNew(host, earlier, patienceSeconds)) },
      );
      this.hosts[node] = { ...contacted, bastion: args.bastion };
    }
    this.registerOutputs({});
  }
}

function publicNetsOf(lent: LentAddress | undefined, isPublic: boolean): hcloud.ServerArgs["publicNets"] {
  if (!isPublic) return [{ ipv4Enabled: false, ipv6Enabled: false }];
  return lent && [{ ipv4Enabled: true, ipv4: pulumi.output(lent.id).apply(Number), ipv6Enabled: true }];
}

/** Of the servers that exist before this update, if a bastion makes it matter which are new. */
function earlierIds(
  args: CloudPoolArgs,
  selector: string,
  parent: pulumi.Resource,
): pulumi.Output<string[]> | undefined {
  if (args.bastion === undefined || pulumi.runtime.isDryRun()) return undefined;
  return hcloud
    .getServersOutput({ withSelector: selector }, { parent })
    .apply(({ servers = [] }: Partial<hcloud.GetServersResult>) => servers.map(({ id }) => `${id}`));
}

/** The others have had time to boot, and their key for first contact may be gone. */
function awaitIfNew(
  host: Host,
  earlier: pulumi.Output<string[]>,
  patienceSeconds: number,
): pulumi.Output<void> {
  return pulumi.all([pulumi.output({ ...host }), earlier]).apply(async ([target, ids]) => {
    if (target.id && !ids.includes(target.id)) await awaitLogin(target, patienceSeconds);
  });
}
