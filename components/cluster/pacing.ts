/** Which of a plan's servers wait for Hetzner's rate limit. */
import * as pulumi from "@pulumi/pulumi";
import { CloudApi } from "../cloud/api";
import { cloudLogin } from "../cloud/catalogue";
import { FEW_SERVERS, Waves } from "../cloud/pacing";
import type { CloudPoolArgs } from "../cloud/pool";
import { Role } from "../plan/nodes/pools";
import type { Context } from "./servers";

/** Only new workers do. Their firewall may name the control planes, which would then be waiting behind them. */
export function paceServers({ plan, parent, provider, newServers }: Context): CloudPoolArgs["turnOf"] {
  if (pulumi.runtime.isDryRun() || plan.nodes.length <= FEW_SERVERS) return undefined;
  const workers = new Set(plan.nodes.filter(({ role }) => role === Role.Worker).map(({ name }) => name));
  const pacing = newServers.then(async (names) => {
    const paced = new Set(names.filter((name) => workers.has(name)));
    const { token, endpoint } = await cloudLogin(parent, provider);
    if (paced.size === 0 || !token) return undefined;
    const api = new CloudApi({ token: token.trim(), endpoint });
    const waves = new Waves(paced.size, {
      remaining: (): Promise<number | undefined> => api.remainingCalls(),
      say: (message): void => void pulumi.log.info(message, parent, undefined, true),
    });
    return { paced, waves };
  });
  return async (name, created) => {
    const known = await pacing;
    if (known?.paced.has(name)) await known.waves.turn(created);
  };
}
