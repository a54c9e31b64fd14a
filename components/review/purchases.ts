/** What a preview buys and gives up. */
import { isDeepStrictEqual } from "node:util";
import { isMapping, type Mapping, toList } from "../plan/base/values";
import { addressPurchase, autoscaledPurchases, type Purchase } from "../plan/live/cost";
import type { Topology } from "../plan/report/topology";
import { type Change, textOf, Type } from "./preview";
import { topologiesOf } from "./topology";

function purchasesIn(type: string, inputs: Mapping, count: number): Purchase[] {
  const location = textOf(inputs.location ?? inputs.homeLocation) ?? "an unknown location";
  const bought = {
    type: textOf(inputs.serverType ?? inputs.loadBalancerType) ?? "an unknown type",
    location,
    count,
  };
  if (type === Type.LoadBalancer) return [{ kind: "loadBalancer", ...bought }];
  if (type === Type.PrimaryIp) return inputs.type === "ipv4" ? [addressPurchase(location, count)] : [];
  if (type === Type.FloatingIp)
    return [{ kind: "floatingIp", type: textOf(inputs.type) ?? bought.type, location, count }];
  if (type !== Type.Server) return [];
  const [{ ipv4, ipv4Enabled } = {}] = toList(inputs.publicNets).filter(isMapping);
  const own = ipv4 === undefined && ipv4Enabled !== false;
  return [{ kind: "server", ...bought }, ...(own ? [addressPurchase(location, count)] : [])];
}

/** The autoscaled pools of `one` that `other` does not have as they are. */
function poolsOnlyIn(one: Topology | undefined, other: Topology | undefined, sign: number): Purchase[] {
  return (one?.pools ?? []).flatMap((pool) => {
    const match = other?.pools.find(({ name, role }) => name === pool.name && role === pool.role);
    const mayBeLeftOut = match === undefined && other !== undefined && other.morePools > 0;
    if (pool.autoscale === undefined || mayBeLeftOut || isDeepStrictEqual(pool, match)) return [];
    return autoscaledPurchases(
      { ...pool, publicNetwork: pool.behind === undefined },
      { min: sign * pool.autoscale.min, max: sign * pool.autoscale.max },
    );
  });
}

/** Autoscaled servers are no resources, so only the outline tells of them. */
function boundsChanged(change: Change): Purchase[] {
  const [before, now] = topologiesOf(change);
  if ((change.olds && !before) || (change.news && !now)) return [];
  return [...poolsOnlyIn(before, now, -1), ...poolsOnlyIn(now, before, 1)];
}

export function purchasesOf(change: Change): Purchase[] {
  const { action, type, olds, news, retained } = change;
  const givenUp = olds && (action === "update" || !retained);
  return [
    ...(givenUp ? purchasesIn(type, olds, -1) : []),
    ...(news ? purchasesIn(type, news, 1) : []),
    ...boundsChanged(change),
  ];
}
