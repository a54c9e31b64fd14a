import * as pulumi from "@pulumi/pulumi";
import { pinned } from "../host/connection";
import { type Bastion, type Host, hostAfter } from "../host/host";
import { passed } from "../pulumi/ordering";
import { refuseInputs, refusing } from "../pulumi/refusal";
import * as f from "../plan/base/fields";
import { nftRuleset } from "../plan/network/nftables";
import { parse } from "../plan/base/parse";
import { checkHostName, Role } from "../plan/nodes/pools";
import { MESH_PORT } from "../plan/base/ports";
import { type AccountServer, checkInAccount, checkMachine, RobotIpv6 } from "../plan/nodes/robot";
import { type Needs, portsOf } from "../plan/nodes/robot-host";
import { robotServerFields } from "../plan/spec/robot-schema";
import { vlanSchema } from "../plan/spec/schema";
import { accountServers, credentialsOf, type RobotAccount } from "./account";
import type { Machine } from "./machine-lifecycle";
import { createResource } from "./resource";
import type { InboundRule, RobotMachine } from "./types";

export interface RobotServerArgs extends RobotMachine {
  /** Its name in Robot, which must be its Node's. It cannot change. */
  name: string;
  account?: RobotAccount;
  /** Decides which ports must be free. It cannot change. Default: worker. */
  role?: Role;
  /** Tells this cluster from any other, so that a node of another is refused. Default: the project and the stack. */
  owner?: pulumi.Input<string>;
  /** The cluster's ranges, the nodes' first. No route of the host's may overlap them. */
  ranges?: string[];
  /** For a cluster with IPv6: `own` for the address that it has, or `first` to give it the ::1 of its subnet, which the CCM takes for its address. It cannot change. */
  ipv6?: RobotIpv6;
  /** Of the vSwitch that it is to join. Default: none, for a mesh. */
  vlan?: number;
  /** What a host firewall lets in on the public interface. Default: no firewall. */
  firewall?: InboundRule[];
  /** For a CNI that translates node ports before the firewall sees them, as Cilium does: what it has addressed to these passes. */
  podCidrs?: string[];
  bastion?: Bastion;
  /** If the server is that bastion itself: its address as that, at which it is then taken over and let go. */
  ownBastion?: string;
  /** Of a bastion that is reached through a tunnel. The update that drops the bastion tries it there too, to change the firewall. */
  bastionPublicAddress?: pulumi.Input<string>;
  /** How long one boot may take. Default: 900. */
  bootSeconds?: number;
}

const schema = f.section({
  ...robotServerFields,
  name: f.text,
  role: f.choice([Role.Worker, Role.ControlPlane]).default(Role.Worker),
  ranges: f.list(f.cidr).default([]),
  podCidrs: f.list(f.cidr).default([]),
  ipv6: f.choice([RobotIpv6.Own, RobotIpv6.First]).optional(),
  vlan: vlanSchema.optional(),
  bootSeconds: f.integer(1, 86_400).default(900),
});

/** These reach nftables as text. */
const rulesSchema = f.section({
  firewall: f.list(
    f.section({
      description: f.text.optional(),
      protocol: f.choice(["tcp", "udp", "icmp"]),
      port: f.lowerCase('a port, or a range such as "80-90"', /^\d{1,5}(-\d{1,5})?$/).default("1-65535"),
      sourceIps: f.list(f.cidr),
    }),
  ),
});

/** A dedicated server that is checked, named and firewalled, and ready for further steps. */
export class RobotServer extends pulumi.ComponentResource {
  /** Its address is the server's main one. */
  readonly host: Host;
  /** The same address, without waiting for the server. */
  readonly ipv4Address: pulumi.Output<string>;
  /** Its public one, with `ipv6`. */
  readonly ipv6Address?: pulumi.Output<string>;
  /** As in Robot: `AX42`, say. */
  readonly product: pulumi.Output<string>;
  /** As in Robot: `FSN1-DC10`, say. */
  readonly dataCentre: pulumi.Output<string>;

  constructor(
    name: string,
    { account, owner, firewall, bastion, ownBastion, bastionPublicAddress, ...settings }: RobotServerArgs,
    opts?: pulumi.ComponentResourceOptions,
  ) {
    const spec = refusing(() => parse(schema, settings));
    const keyless = spec.install && spec.ssh.privateKey === undefined;
    refuseInputs([
      ...checkHostName(spec.name, ["name"]),
      ...checkMachine(spec, []),
      ...(keyless
        ? [
            {
              path: ["ssh", "privateKey"],
              cause: "this is required",
              remedy: "Give the key that the new system is to accept",
            },
          ]
        : []),
    ]);
    super("hetzner-k3s:index:RobotServer", name, {}, opts);
    const { serverNumber, install, role, ranges, ipv6, vlan, bootSeconds } = spec;

    const server = accountServers(account).apply((servers) => {
      refuseInputs(checkInAccount(spec, servers, []));
      return servers.find(({ server_number }) => server_number === serverNumber) as AccountServer & {
        server_ip: string;
      };
    });
    const rules =
      firewall &&
      pulumi
        .output(firewall)
        .apply((known) => refusing(() => parse(rulesSchema, { firewall: known }).firewall));
    const privateKey = spec.ssh.privateKey as pulumi.Input<string>;
    const hop = bastion && { ...bastion, hostKey: pinned(bastion.hostKey, `The bastion of ${spec.name}`) };
    const login = { user: spec.ssh.user, port: spec.ssh.port, privateKey, bastion: hop };
    const givenKey = install ? undefined : pinned(spec.ssh.hostKey as pulumi.Input<string>, spec.name);
    const network =
      vlan === undefined ? { meshPort: MESH_PORT } : { vlan: { id: vlan, range: ranges[0] ?? "10.0.0.0/8" } };

    const machine = createResource<Machine>(
      "RobotMachine",
      name,
      {
        credentials: credentialsOf(account),
        serverNumber,
        name: spec.name,
        role,
        owner: owner ?? `${pulumi.getProject()}/${pulumi.getStack()}`,
        ssh: { ...login, hostKey: givenKey, ...(ownBastion && { bastion: undefined }) },
        tunnelAddress: ownBastion,
        install,
        ipv6,
        needs: { ranges, ports: portsOf(role, vlan === undefined), ...network } satisfies Needs,
        open: firewall?.map(({ protocol, port }) => ({ protocol, port })),
        bootSeconds,
      },
      // What it only reads when it takes the server over.
      { parent: this, dependsOn: passed(server), ignoreChanges: ["open", "needs"] },
    );
    const { hostId, hostKey } = machine.result;
    const ruleset = rules?.apply((known) => nftRuleset(known, spec.podCidrs)) ?? "";
    const ssh = { ...login, address: server.server_ip, hostKey };
    const wall = createResource(
      "RobotFirewall",
      `${name}-firewall`,
      // `rules` is for the reader of a preview.
      { node: spec.name, hostId, ssh, bastionPublicAddress, ruleset, rules: rules && pulumi.unsecret(rules) },
      { parent: this },
    );

    // The given key is known in a preview, so a step that could not check it is refused before the server is taken over.
    this.host = hostAfter({ id: hostId, ...ssh, hostKey: givenKey ?? hostKey }, [wall]);
    this.ipv4Address = server.server_ip;
    this.ipv6Address = ipv6 && machine.result.apply(({ ipv6Address }) => ipv6Address ?? "");
    this.product = server.product;
    this.dataCentre = server.dc;
    this.registerOutputs({});
  }
}
