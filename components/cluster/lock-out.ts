/** Says in a preview that a narrower list would shut out the machine that runs it. */
import { isIP } from "node:net";
import * as pulumi from "@pulumi/pulumi";
import { execute } from "../host/ssh";
import { contains } from "../plan/base/cidrs";
import { entry } from "../plan/base/values";
import { isClosed } from "../plan/network/reach";
import { warn } from "../pulumi/refusal";
import type { Entrances } from "./access";
import type { Context } from "./servers";

/** Only a host knows the address that its firewall sees. If it cannot be asked, this machine has nothing to lose. */
export function warnIfShutOut({ parent, plan, narrowed }: Context, { servers, gateway }: Entrances): void {
  const { spec } = plan;
  if (!pulumi.runtime.isDryRun() || isClosed(spec, "ssh")) return;
  const { address, port, user, privateKey, hostKey, bastion } =
    gateway?.host ?? entry(servers, plan.coordinator).host;
  const direct = bastion === undefined && spec.api.proxyUrl === undefined;
  pulumi.output({ address, port, user, privateKey, hostKey, bastion }).apply(async (target) => {
    const lists = (await narrowed).filter((what) => what === "ssh" || direct);
    if (lists.length === 0) return;
    const [seen = ""] = (await execute(target, 'echo "$SSH_CLIENT"').catch(() => "")).split(" ");
    const lost = lists.filter(
      (what) => isIP(seen) !== 0 && !spec.access[what]?.some((cidr) => contains(cidr, seen)),
    );
    const problems = lost.map((what) => ({
      path: ["access", what],
      cause: `it no longer has ${seen}, from which this machine connects, so the update would lock it out`,
      remedy:
        "Keep that address. If you are locked out, put it back and run `pulumi up`: Cloud firewalls change first",
    }));
    warn(problems, parent);
  });
}
