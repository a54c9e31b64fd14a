/**
 * Speaks up when a new server cannot be reached over SSH. The provider would try for a quarter of an hour,
 * and its error names no address, port or setting.
 */
import * as pulumi from "@pulumi/pulumi";
import { staysSilent } from "../checks/ssh-port";
import type { Host } from "../host/host";
import { acceptsConnections } from "../host/ssh";
import { isPrivateAddress } from "../plan/base/cidrs";
import { SSH_PORT } from "../plan/base/ports";
import { formatProblem, quote } from "../plan/base/problems";
import { ifKnown } from "../pulumi/known";
import { Refusal } from "../pulumi/refusal";

interface Contact {
  node: string;
  host: Host;
  patienceSeconds: number;
}

const WARN_SECONDS = 60;
const REFUSE_SECONDS = 120;
/** More patience than this has been asked for, and is granted in full. */
const USUAL_PATIENCE_SECONDS = 300;

/** By the provider that makes them: this update's new servers, each with the sources that its firewall lets in. */
const firewalled = new WeakMap<pulumi.ProviderResource, Map<string, readonly string[]>>();

/** Only for servers that this update makes: one that exists may be down, and must hold nothing up. */
export function expectBehindFirewall(
  provider: pulumi.ProviderResource,
  servers: readonly string[],
  sources: readonly string[],
): void {
  const known = firewalled.get(provider) ?? new Map<string, readonly string[]>();
  for (const server of servers) known.set(server, sources);
  firewalled.set(provider, known);
}

/** Fails if a new server's firewall drops the deployer's connections. */
export async function refuseIfFirewalled(
  { node, host, patienceSeconds }: Contact,
  pool: pulumi.Resource | undefined,
): Promise<void> {
  const provider = pool?.getProvider("hcloud:index/server:Server");
  if (pulumi.runtime.isDryRun() || host.bastion || provider === undefined) return;
  const address = await ifKnown(host.address);
  const sources = firewalled.get(provider)?.get(node);
  const seconds = patienceSeconds > USUAL_PATIENCE_SECONDS ? patienceSeconds : REFUSE_SECONDS;
  if (sources === undefined || !address || !(await staysSilent(address, SSH_PORT, seconds))) return;
  throw new Refusal(
    formatProblem({
      path: ["access", "ssh"],
      cause: `${node} runs, but nothing came back from ${address} port ${SSH_PORT} for ${seconds} s. Its firewall lets in only ${quote(sources)}`,
      remedy:
        "Add this machine's public IPv4 address, which `curl -4 https://ip.hetzner.com` prints, and run `pulumi up` again: " +
        "it goes on with the same servers. If it is listed, check that this network lets SSH out",
    }),
  );
}

function adviceFor({ address, bastion }: { address: string; bastion?: { address: string } }): string {
  if (bastion && [address, bastion.address].some(isPrivateAddress))
    return `Check that this machine reaches ${bastion.address}, which leads there. Without a public address, Ubuntu may boot minutes late.`;
  const [from, advice] = bastion
    ? [`the bastion ${bastion.address}`, "check ssh.bastion"]
    : ["this machine", "check that this network lets SSH out"];
  return `Its firewall (access.ssh) must let in the public IPv4 address of ${from}. If it does, ${advice}.`;
}

/** One warning speaks for a whole pool. */
const watched = new WeakSet<pulumi.Resource>();

/** Warns if first contact takes long because its server does not answer. It holds nothing up. */
export function warnIfUnanswered(
  step: pulumi.Resource,
  { node, host }: Contact,
  pool: pulumi.Resource = step,
): void {
  if (pulumi.runtime.isDryRun()) return;
  let finished = false;
  step.urn.apply(() => (finished = true));
  pulumi.output({ ...host }).apply((target) => {
    const probe = async (): Promise<void> => {
      if (finished || watched.has(pool) || (await acceptsConnections(target))) return;
      if (finished || watched.has(pool)) return;
      watched.add(pool);
      await pulumi.log.warn(
        `${node} has not answered at ${target.address} port ${SSH_PORT} for ${WARN_SECONDS} s. ${adviceFor(target)}`,
        pool,
      );
    };
    setTimeout(() => void probe(), WARN_SECONDS * 1000).unref();
  });
}
