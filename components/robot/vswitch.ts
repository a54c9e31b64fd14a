import * as pulumi from "@pulumi/pulumi";
import { type Host, hostAfter } from "../host/host";
import { passed } from "../pulumi/ordering";
import { refusing } from "../pulumi/refusal";
import * as f from "../plan/base/fields";
import { parse } from "../plan/base/parse";
import { vlanSchema } from "../plan/spec/schema";
import { mapValues } from "../plan/base/values";
import { credentialsOf, type RobotAccount } from "./account";
import { createResource } from "./resource";
import type { Switch } from "./vswitch-lifecycle";

export interface VSwitchServer {
  serverNumber: number;
  /** The server is connected once this is ready, so that one which is refused is left alone. */
  host: Host;
}

export interface VSwitchArgs {
  /** Of a new vSwitch. */
  name: string;
  /** From 4000 to 4091. It cannot change. */
  vlan: number;
  /** Of an existing vSwitch. It is never cancelled, and the servers that were on it stay there. */
  id?: pulumi.Input<string>;
  /** By name. */
  servers: Record<string, VSwitchServer>;
  account?: RobotAccount;
}

const schema = f.section({ name: f.text, vlan: vlanSchema, id: f.reference.optional() });

/** A vSwitch, with Robot servers on it. */
export class VSwitch extends pulumi.ComponentResource {
  readonly vSwitchId: pulumi.Output<string>;
  /** By name. Steps on them wait until they are connected. */
  readonly hosts: Record<string, Host>;

  constructor(
    name: string,
    { account, servers, ...settings }: VSwitchArgs,
    opts?: pulumi.ComponentResourceOptions,
  ) {
    const spec = refusing(() => parse(schema, settings));
    super("hetzner-k3s:index:VSwitch", name, {}, opts);
    const credentials = credentialsOf(account);
    const existingId =
      spec.id === undefined ? undefined : pulumi.output(spec.id as pulumi.Input<string>).apply(String);
    const inputs = { credentials, name: spec.name, vlan: spec.vlan, existingId };
    // The resource's ID stays known in the preview of an update, which its result does not.
    this.vSwitchId = createResource<Switch>("RobotVSwitch", name, inputs, { parent: this }).id;

    // Pulumi deletes last, so as a resource of its own a server leaves the vSwitch only after it has been drained.
    this.hosts = mapValues(servers, ({ serverNumber, host }) => {
      const port = { credentials, vSwitchId: this.vSwitchId, serverNumber, shared: existingId !== undefined };
      const dependsOn = passed(pulumi.output(host.address));
      return hostAfter(host, [
        createResource("RobotVSwitchPort", `${name}-${serverNumber}`, port, { parent: this, dependsOn }),
      ]);
    });
    this.registerOutputs({});
  }
}
