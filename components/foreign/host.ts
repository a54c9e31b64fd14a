import * as pulumi from "@pulumi/pulumi";
import { pinned } from "../host/connection";
import { type Bastion, type Host, hostAfter } from "../host/host";
import type { ForeignNeeds } from "../plan/nodes/foreign-host";
import { createResource } from "../robot/resource";
import type { Given } from "../host/step";
import type { Claimed } from "./lifecycle";

interface Adoption {
  /** Of its Node. */
  name: string;
  owner: pulumi.Input<string>;
  ssh: Bastion & { bastion?: Bastion };
  needs: Given<ForeignNeeds>;
  /** For nftables. */
  ruleset: string;
  /** What `ruleset` opens, for the reader of a preview. */
  rules: object[];
}

/** A machine from anywhere that is checked and has the cluster's ports shut, ready for further steps. */
export class ForeignHost extends pulumi.ComponentResource {
  readonly host: Host;

  constructor(name: string, args: Adoption, opts: pulumi.ComponentResourceOptions) {
    super("hetzner-k3s:index:ForeignHost", name, {}, opts);
    const { name: node, owner, needs, ruleset, rules } = args;
    const { bastion, hostKey } = args.ssh;
    const ssh = {
      ...args.ssh,
      hostKey: pinned(hostKey, node),
      bastion: bastion && { ...bastion, hostKey: pinned(bastion.hostKey, `The bastion of ${node}`) },
    };
    // The resource's ID stays known in the preview of an update, which its result does not.
    const { id } = createResource<Claimed>(
      "ForeignMachine",
      name,
      { name: node, owner, ssh, needs },
      // What it only reads when it takes the host over.
      { parent: this, ignoreChanges: ["needs"] },
    );
    const wall = createResource(
      "ForeignFirewall",
      `${name}-firewall`,
      { node, hostId: id, ssh, ruleset, rules },
      { parent: this },
    );
    this.host = hostAfter({ id, ...ssh }, [wall]);
    this.registerOutputs({});
  }
}
