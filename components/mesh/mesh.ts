import { isIP } from "node:net";
import * as pulumi from "@pulumi/pulumi";
import type { AccessSettings } from "../access/steps";
import { stepName } from "../host/definition";
import { coordinating, type Host, type HostSetup } from "../host/host";
import { deliverRuntime, withRuntime } from "../host/runtime";
import { refuseInputs, refusing } from "../pulumi/refusal";
import { setupInput, setupSettings } from "../host/setup";
import { createStep, type Step, type StepArgs } from "../host/step";
import { checkDistinct, memberAddresses, type MeshLayout, planMesh } from "../plan/network/mesh";
import { endpoint, PEER_LIST_PORT } from "../plan/base/ports";
import { quote } from "../plan/base/problems";
import { prefixLength } from "../plan/base/cidrs";
import { entry, mapValues } from "../plan/base/values";
import { ADMIT_PEERS, PRUNE_PEERS, ROTATE_KEYS, TUNNEL_UP } from "./steps";

export interface MeshHost {
  host: Host;
  /** Its address in each of `cidrs`. Default: ones that only the name picks. */
  addresses?: pulumi.Input<pulumi.Input<string>[]>;
  /** The IP address at which the others reach it. Default: the host's address. */
  endpoint?: pulumi.Input<string>;
  /** Whether nobody can dial it. It then dials all others, and cannot be a hub. Only one host may be. Default: false. */
  behindNat?: boolean;
  /** What Cluster gives a host where its `access.peers` end. Its contents are no part of the interface. */
  access?: AccessSettings;
  setup?: HostSetup;
  /** Set it for the hosts of a K3sWorkers, which get new scripts from the control planes. Then no new script runs a step here. A hub ignores it. Default: false. */
  selfUpdating?: boolean;
}

export interface WireGuardMeshArgs {
  /** By name. */
  hosts: Record<string, MeshHost>;
  /** An IPv4 range, and if wanted an IPv6 one. Members' addresses come in this order. Default: 10.64.0.0/10. */
  cidrs?: string[];
  /** The hosts that tell the others about their peers. Default: the first three by name. */
  hubs?: string[];
  /** The hub on which other members are admitted and revoked. Default: the first by name. */
  coordinator?: string;
  /** UDP. It must be open between all hosts. Default: 51820. */
  port?: number;
  /** Default: wg-mesh. */
  interface?: string;
  /** Default: 1420. */
  mtu?: number;
  /** Raise it to give every member the hubs again, after all hubs were replaced at once. Default: 0. */
  hubGeneration?: number;
  /** Raise it to give every member a new key, one at a time. With `deferPrune`, that waits for `pruneAfter` too. Default: 0. */
  keyGeneration?: number;
  /** Keeps departed members until `pruneAfter` says otherwise. Default: false. */
  deferPrune?: boolean;
}

export interface MeshMember {
  /** Steps on it wait until it has been admitted. */
  host: Host;
  /** Steps on this one wait only until its tunnel is up. */
  hostBeforeAdmission: Host;
  addresses: pulumi.Output<string[]>;
  publicKey: pulumi.Output<string>;
  /** The public key of the tunnel that `access` describes. */
  accessKey: pulumi.Output<string | undefined>;
}

/** What the peer list holds about a member. */
interface Peer {
  publicKey: pulumi.Output<string>;
  previousKey?: pulumi.Output<string | undefined>;
  keyGeneration?: pulumi.Output<number | undefined>;
  endpoint?: pulumi.Output<string>;
  addresses: pulumi.Output<string[]>;
  hub: boolean;
}

interface Tunnel {
  step: Step;
  peer: Peer;
  accessKey: MeshMember["accessKey"];
}

const KEEPALIVE_SECONDS = 25;

/** A WireGuard tunnel between every two hosts. */
export class WireGuardMesh extends pulumi.ComponentResource {
  /** By name. */
  readonly members: Record<string, MeshMember>;
  readonly interface: string;
  /** The systemd unit that holds the tunnel. */
  readonly unit: string;
  readonly mtu: number;
  /** With `deferPrune`, call it once: it revokes the keys of departed members after `resources` are up to date. */
  readonly pruneAfter: (resources: pulumi.Resource[]) => void;

  constructor(
    name: string,
    { hosts, ...settings }: WireGuardMeshArgs,
    opts?: pulumi.ComponentResourceOptions,
  ) {
    const behindNat = Object.keys(hosts).filter((member) => hosts[member]?.behindNat);
    const layout = refusing(() => planMesh(Object.keys(hosts), settings, behindNat));
    super("hetzner-k3s:index:WireGuardMesh", name, {}, opts);
    const select = <T>(record: Record<string, T>, hub: boolean): Record<string, T> =>
      Object.fromEntries(Object.entries(record).filter(([member]) => layout.hubs.includes(member) === hub));
    const admit = (
      step: string,
      hub: string,
      host: Host,
      peers: Record<string, Peer>,
      dependsOn: Step[],
    ): Step<typeof ADMIT_PEERS> =>
      createStep(
        `${name}-${step}`,
        ADMIT_PEERS,
        { node: hub, host, ...admission(layout, peers) },
        { parent: this, dependsOn },
      );

    const ofHubs = mapValues(select(hosts, true), (host, member) =>
      bringUp(name, member, host, layout, {}, this),
    );
    const hubs = mapValues(ofHubs, ({ peer }) => peer);
    const ofOthers = mapValues(select(hosts, false), (host, member) =>
      bringUp(name, member, host, layout, hubs, this),
    );
    const others = mapValues(ofOthers, ({ peer }) => peer);
    const coordinator = coordinating(entry(hosts, layout.coordinator).host);

    // On every hub, so that those which survive a change can let a new one in. No other member is involved.
    const admitHubs = layout.hubs.map((hub) =>
      admit(stepName(ADMIT_PEERS, "hubs-on", hub), hub, entry(hosts, hub).host, hubs, []),
    );
    const admitOthers = admit(stepName(ADMIT_PEERS), layout.coordinator, coordinator, others, admitHubs);

    this.members = mapValues(
      { ...ofHubs, ...ofOthers },
      ({ step, peer: { hub, addresses, publicKey }, accessKey }, member) => ({
        host: withRuntime(entry(hosts, member).host, hub ? admitHubs : [admitOthers]),
        hostBeforeAdmission: withRuntime(entry(hosts, member).host, [step]),
        addresses,
        publicKey,
        accessKey,
      }),
    );
    this.interface = layout.interface;
    this.unit = `wg-quick@${layout.interface}.service`;
    this.mtu = layout.mtu;
    this.pruneAfter = (resources): void => {
      const admitted = [...admitHubs, admitOthers].map((step) => step.result().nonce);
      const on = { node: layout.coordinator, host: coordinator };
      const pruned = createStep(
        `${name}-${stepName(PRUNE_PEERS)}`,
        PRUNE_PEERS,
        {
          ...on,
          settings: { interface: layout.interface },
          input: { wanted: Object.keys(this.members), admitted },
        },
        { parent: this, dependsOn: resources },
      );
      const { keyGeneration } = layout;
      if (keyGeneration === 0) return;
      createStep(
        `${name}-${stepName(ROTATE_KEYS)}`,
        ROTATE_KEYS,
        { ...on, settings: { interface: layout.interface, keyGeneration }, input: { admitted } },
        { parent: this, dependsOn: [pruned] },
      );
    };
    if (!layout.deferPrune) this.pruneAfter([]);
    this.registerOutputs({});
  }
}

/** As many as fit into a command's text. */
const MOST_PEERS_SHOWN = 500;

/** The input is unknown in a preview while one key is, so `peers` repeats what is known, only for the reader. */
function admission(
  layout: MeshLayout,
  peers: Record<string, Peer>,
): Pick<StepArgs<typeof ADMIT_PEERS>, "settings" | "input"> {
  const addresses = pulumi.output(mapValues(peers, (peer) => peer.addresses));
  const members = addresses.apply((known) => {
    refuseInputs(checkDistinct(known));
    return pulumi.output(peers);
  });
  const count = Object.keys(peers).length;
  const shown =
    count > MOST_PEERS_SHOWN ? count : addresses.apply((known) => mapValues(known, (list) => list.join(" ")));
  return { settings: { interface: layout.interface, peers: shown }, input: { members } };
}

function endpointOf(
  member: string,
  { host, endpoint: given }: MeshHost,
  port: number,
): pulumi.Output<string> {
  return pulumi.output(given ?? host.address).apply((address) => {
    // One name that fails to resolve would stop `wg syncconf` for all peers.
    const problem = {
      path: ["hosts", member, "endpoint"],
      cause: `${quote(address)} is not an IP address`,
      remedy: "Give one here",
    };
    refuseInputs(isIP(address) === 0 ? [problem] : []);
    return endpoint(address, port);
  });
}

function bringUp(
  name: string,
  member: string,
  host: MeshHost,
  layout: MeshLayout,
  hubs: Record<string, Peer>,
  parent: pulumi.Resource,
): Tunnel {
  const hub = layout.hubs.includes(member);
  // Hubs are given each other whenever one changes.
  const generation = hub ? 0 : layout.hubGeneration;
  const addresses = pulumi
    .output(host.addresses ?? [])
    .apply((given) => refusing(() => memberAddresses(member, given, layout.cidrs)));
  const reachedAt = host.behindNat ? undefined : endpointOf(member, host, layout.port);
  const resource = `${name}-${stepName(TUNNEL_UP, member)}`;
  const step = createStep(
    resource,
    TUNNEL_UP,
    {
      node: member,
      ...deliverRuntime(resource, member, { ...host, selfUpdating: host.selfUpdating && !hub }, parent),
      settings: {
        interface: layout.interface,
        addresses: addresses.apply((list) =>
          list.map((address, index) => `${address}/${prefixLength(layout.cidrs[index] ?? "")}`),
        ),
        cidrs: layout.cidrs,
        // For the reader of a preview.
        endpoint: reachedAt,
        keepalive: host.behindNat ? KEEPALIVE_SECONDS : undefined,
        port: layout.port,
        rosterPort: PEER_LIST_PORT,
        mtu: layout.mtu,
        hub,
        keyGeneration: layout.keyGeneration || undefined,
        setup: setupSettings(host.setup),
        access: host.access,
      },
      input: setupInput(host.setup),
      // From then on the member follows the peer list, so a changed hub touches no other member's resources.
      once: { generation, hubs },
      onceGeneration: generation,
    },
    { parent },
  );
  const result = step.result();
  const rotated = layout.keyGeneration > 0 && {
    previousKey: result.apply(({ previousKey }) => previousKey),
    keyGeneration: result.apply(({ keyGeneration }) => keyGeneration),
  };
  return {
    step,
    peer: { publicKey: result.publicKey, ...rotated, endpoint: reachedAt, addresses, hub },
    accessKey: result.apply(({ accessKey }) => accessKey),
  };
}
