import * as pulumi from "@pulumi/pulumi";
import type { Target } from "../host/ssh";
import type { BackupsSpec } from "../plan/k3s/backups";
import { inventoryOf } from "../plan/report/inventory";
import type { Context } from "./servers";

/** What goes with the inventory, and is secret. The steps' own connections may be out of date. */
export interface Credentials {
  secret: string;
  bastion?: Target;
  /** The foreign hosts, by their nodes' names. */
  hosts: Record<string, Target>;
  backups?: BackupsSpec & { accessKey: string; secretKey: string };
}

/** For `registerOutputs`. They wait for the checks and for no server, so an update that fails leaves them, and one that is refused does not. */
export function forCommandLine({ plan, secret, checked }: Context): Record<string, pulumi.Input<string>> {
  const { ssh, backups } = plan.spec;
  const hosts = plan.hosts.map(({ name, spec }) => [
    name,
    { address: spec.address, ...spec.ssh, bastion: spec.ssh.bastion ?? ssh.bastion },
  ]);
  const credentials = { secret, bastion: ssh.bastion, hosts: Object.fromEntries(hosts) as object, backups };
  return {
    inventory: checked.apply(() => JSON.stringify(inventoryOf(plan))),
    credentials: pulumi.secret(checked.apply(() => pulumi.jsonStringify(credentials))),
  };
}
