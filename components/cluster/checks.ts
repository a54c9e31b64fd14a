/** What a preview and an update ask the world, beyond what the plan can know. */
import * as pulumi from "@pulumi/pulumi";
import { runChecks, type Sources } from "../checks/run";
import { cloudLogin, liveServers, report } from "../cloud/catalogue";
import { hasReadOnlyToken } from "../cloud/read-only";
import { expectBehindFirewall } from "../cloud/ssh-access";
import { CLUSTER_LABEL } from "../plan/base/labels";
import { Check } from "../plan/live/findings";
import { isOpenToAll } from "../plan/network/firewall";
import type { Service } from "../plan/network/reach";
import { ifKnown } from "../pulumi/known";
import { Refusal } from "../pulumi/refusal";
import { credentialsOf, listServers } from "../robot/account";
import { robotAccount } from "./robot";
import type { Context } from "./servers";

type Subject = Pick<Context, "plan" | "parent" | "provider" | "clientKey">;

async function sourcesOf({ plan, parent, provider, clientKey }: Subject): Promise<Sources> {
  const { backups, secret } = plan.spec;
  const keys = backups && { accessKey: backups.accessKey, secretKey: backups.secretKey };
  const login = await ifKnown(credentialsOf(robotAccount(plan)));
  return {
    stage: pulumi.runtime.isDryRun() ? "preview" : "update",
    readOnly: hasReadOnlyToken(),
    cloud: await cloudLogin(parent, provider),
    servers: () => liveServers(`${CLUSTER_LABEL}=${plan.cluster.name}`, { parent, provider }),
    robot: async () => login && listServers(login),
    bucketKeys: await ifKnown(keys),
    // A secret of the stack's own is unknown only until it has been made.
    publicKey: (await ifKnown(clientKey.publicKey)) ?? (secret === undefined ? null : undefined),
  };
}

const refuse = ({ message }: Error): Promise<never> => Promise.reject(new Refusal(message));

/** Fails with every problem at once. It begins when the cluster's own `dependsOn` and `earlier` are done. */
export async function checkBeforeBuying(
  subject: Subject,
  earlier: pulumi.Output<void>,
): Promise<{ narrowed: Service[]; newServers: string[] }> {
  const { plan, parent, provider } = subject;
  await Promise.all([ifKnown(parent.urn), ifKnown(earlier)]);
  const sources = await sourcesOf(subject);
  const { results, newServers = [], narrowed } = await runChecks(plan, sources).catch(refuse);
  report(
    results.flatMap(({ findings }) => findings),
    parent,
  );
  // No warning will do here: the guard for control planes needs Robot's list, and so does each Robot server.
  if (plan.robots.length > 0) await sources.robot().catch(refuse);

  const { access, checks } = plan.spec;
  if (access.ssh && !isOpenToAll(access.ssh) && !checks.skip.includes(Check.Ssh))
    expectBehindFirewall(provider, newServers, access.ssh);
  return { narrowed, newServers };
}
