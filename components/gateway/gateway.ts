import * as hcloud from "@pulumi/hcloud";
import * as pulumi from "@pulumi/pulumi";
import type { AccessSettings } from "../access/steps";
import { firstContact, userData } from "../cloud/first-contact";
import { macAddressOf, onceRead, warnIfOff } from "../cloud/half-made";
import type { PrivateNetwork } from "../cloud/network";
import { stepName } from "../host/definition";
import { type Host, hostAfter, type HostSetup } from "../host/host";
import { deriveFirstContactKey } from "../host/keys";
import { createStep } from "../host/step";
import { PrivateLinks } from "../link/links";
import { type Labels, ROLE_LABEL } from "../plan/base/labels";
import { API_PORT, PRIVATE_INTERFACE } from "../plan/base/ports";
import { entry } from "../plan/base/values";
import type { FirewallRule } from "../plan/network/firewall";
import { GATEWAY_ROLE, type PlannedGateway } from "../plan/network/gateway";
import { FORWARD } from "./steps";

export interface GatewayArgs {
  planned: PlannedGateway;
  /** Of its firewall. */
  name: string;
  rules: FirewallRule[];
  labels: Labels;
  primaryIpId: pulumi.Input<string>;
  network: PrivateNetwork;
  mtu: number;
  sshKeyId: pulumi.Input<string>;
  privateKey: pulumi.Input<string>;
  secret: pulumi.Output<string>;
  /** Given the host after first contact, it returns one whose steps wait until it accepts `privateKey`. */
  withCurrentKey: (host: Host) => Host;
  setup: HostSetup;
  access?: AccessSettings;
  /** Whether the deployer comes through the peers' tunnel. */
  closed: boolean;
  connectSeconds: number;
}

/** The server that is a Network's NAT and bastion. No server depends on it, so it can be replaced alone. */
export class Gateway extends pulumi.ComponentResource {
  /** Steps through it wait until it is set up. */
  readonly host: Host;
  /** The Network's way out through it. */
  readonly route: pulumi.Resource;
  /** The public key of the peers' tunnel. */
  readonly accessKey: pulumi.Output<string | undefined>;

  constructor(name: string, args: GatewayArgs, opts: pulumi.ComponentResourceOptions) {
    super("hetzner-k3s:index:Gateway", name, {}, opts);
    const { planned, network, privateKey } = args;
    const node = planned.name;
    const key = args.secret.apply((secret) => deriveFirstContactKey(secret, node));
    const server = createServer(name, args, key.apply(userData), this);
    const contacted = firstContact(
      `${name}-contact`,
      {
        node,
        host: { id: server.id, address: onceRead(server.ipv4Address), privateKey, hostKey: key.publicKey },
        patienceSeconds: args.connectSeconds,
        once: { packages: ["jq", "nftables"] },
      },
      { parent: this },
    );
    const host = args.withCurrentKey(args.closed ? { ...contacted, address: planned.ipv4 } : contacted);
    const link = { host, address: planned.ipv4, mac: macAddressOf(server, node), setup: args.setup };
    const { members } = new PrivateLinks(
      `${name}-link`,
      { hosts: { [node]: link }, range: network.range, mtu: args.mtu },
      { parent: this },
    );
    const settings = {
      ...{ interface: PRIVATE_INTERFACE, range: network.range, apiPort: API_PORT, access: args.access },
      apiServers: Object.entries(planned.apiServers).map(([member, address]) => ({ name: member, address })),
    };
    const step = createStep(
      `${name}-${stepName(FORWARD)}`,
      FORWARD,
      { node, host: entry(members, node).host, settings, input: {} },
      { parent: this },
    );
    this.route = new hcloud.NetworkRoute(
      `${name}-route`,
      { networkId: network.networkId.apply(Number), destination: "0.0.0.0/0", gateway: planned.ipv4 },
      // A Network has only one route to a destination.
      { parent: this, deleteBeforeReplace: true },
    );
    this.host = hostAfter(host, [step]);
    this.accessKey = step.result().apply(({ accessKey }) => accessKey);
    this.registerOutputs({});
  }
}

function createServer(
  name: string,
  { planned, labels, network, ...args }: GatewayArgs,
  cloudConfig: pulumi.Output<string>,
  parent: pulumi.Resource,
): hcloud.Server {
  const firewall = new hcloud.Firewall(
    name,
    { name: args.name, labels, rules: args.rules.map((rule) => ({ direction: "in", ...rule })) },
    { parent, deleteBeforeReplace: false },
  );
  const { serverType, location, image } = planned;
  const server = new hcloud.Server(
    name,
    {
      ...{ name: planned.name, serverType, location, image, userData: cloudConfig },
      labels: { ...labels, [ROLE_LABEL]: GATEWAY_ROLE },
      publicNets: [
        { ipv4Enabled: true, ipv4: pulumi.output(args.primaryIpId).apply(Number), ipv6Enabled: false },
      ],
      firewallIds: [firewall.id.apply(Number)],
      networks: [{ subnetId: network.serverSubnetId, ip: planned.ipv4, aliasIps: [] }],
      sshKeys: [args.sshKeyId],
    },
    {
      parent,
      // The name alone says when it is replaced. Its successor needs both of its addresses.
      replaceOnChanges: ["name"],
      deleteBeforeReplace: true,
      ignoreChanges: ["serverType", "location", "image", "sshKeys", "userData", "publicNets"],
      additionalSecretOutputs: ["userData"],
    },
  );
  warnIfOff(server, planned.name);
  return server;
}
