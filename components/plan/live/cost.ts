/** What servers and load balancers cost, by Hetzner's price list. */
import { z } from "zod";
import type { Plan } from "../plan";
import { loadBalancersOf, type PoolBounds } from "../report/topology";

const prices = z.array(
  z.object({
    location: z.string(),
    price_monthly: z.object({ net: z.string().regex(/^\d+(\.\d+)?$/) }),
  }),
);
const types = z.array(z.object({ name: z.string(), prices }));
const addressTypes = z.array(z.object({ type: z.string(), prices }));

/** The answer to `GET /pricing`. */
export const pricingSchema = z.object({
  pricing: z.object({
    currency: z.string().regex(/^[A-Z]{3}$/),
    server_types: types,
    load_balancer_types: types,
    primary_ips: addressTypes,
    floating_ips: addressTypes.default([]),
  }),
});
export type Pricing = z.output<typeof pricingSchema>["pricing"];

export interface Purchase {
  kind: "server" | "loadBalancer" | "address" | "floatingIp";
  type: string;
  location: string;
  /** Negative for what is given up. */
  count: number;
  /** Of an autoscaled pool at its `max`. `count` is then for its `min`. */
  countMax?: number;
}

export interface Cost {
  currency: string;
  /** Without VAT, and with autoscaled pools at their `min`. */
  monthly: number;
  /** With them at their `max`, if that differs. */
  monthlyMax?: number;
  /** What the list has no price for, and the sum leaves out. */
  unpriced: string[];
}

export const NOT_INCLUDED = "Robot servers, volumes and traffic are not included";

export function costOf(purchases: readonly Purchase[], pricing: Pricing): Cost {
  const unpriced = new Set<string>();
  const offers = {
    server: pricing.server_types,
    loadBalancer: pricing.load_balancer_types,
    address: pricing.primary_ips.map(({ type, prices: list }) => ({ name: type, prices: list })),
    floatingIp: pricing.floating_ips.map(({ type, prices: list }) => ({ name: type, prices: list })),
  };
  const priceOf = ({ kind, type, location }: Purchase): number => {
    const offer = offers[kind].find(({ name }) => name === type);
    const net = offer?.prices.find((price) => price.location === location)?.price_monthly.net;
    if (net === undefined) unpriced.add(`${type} in ${location}`);
    return Number(net ?? 0);
  };
  const total = (countOf: (purchase: Purchase) => number): number => {
    const cents = Math.round(100 * purchases.reduce((sum, one) => sum + countOf(one) * priceOf(one), 0));
    // `|| 0` turns a negative zero into zero.
    return cents / 100 || 0;
  };
  const [monthly, monthlyMax] = [
    total(({ count }) => count),
    total(({ count, countMax }) => countMax ?? count),
  ];
  return {
    currency: pricing.currency,
    monthly,
    ...(monthlyMax !== monthly && { monthlyMax }),
    unpriced: [...unpriced].sort(),
  };
}

export function addressPurchase(location: string, count: number): Purchase {
  return { kind: "address", type: "ipv4", location, count };
}

/** The autoscaler buys each public server with an IPv4 address. */
export function autoscaledPurchases(
  { serverType, location, publicNetwork }: { serverType: string; location: string; publicNetwork: boolean },
  { min, max }: PoolBounds,
): Purchase[] {
  return [
    { kind: "server", type: serverType, location, count: min, countMax: max },
    ...(publicNetwork ? [{ ...addressPurchase(location, min), countMax: max }] : []),
  ];
}

export function purchasesOf(plan: Plan): Purchase[] {
  const servers = plan.pools
    .filter(({ nodes }) => nodes.length > 0)
    .flatMap(({ spec: { serverType, location, count, publicAddresses, publicNetwork } }): Purchase[] => [
      { kind: "server", type: serverType, location, count },
      ...(publicAddresses.length > 0 || !publicNetwork ? [] : [addressPurchase(location, count)]),
    ]);
  const addresses = Object.values(plan.spec.publicAddresses).map(({ location }) =>
    addressPurchase(location, 1),
  );
  const balancers = loadBalancersOf(plan).map(({ type, location }): Purchase => ({
    kind: "loadBalancer",
    type,
    location,
    count: 1,
  }));
  const autoscaled = plan.autoscaled.flatMap((one) => autoscaledPurchases(one.pool.spec, one));
  const gateway = (plan.gateway ? [plan.gateway] : []).flatMap(({ serverType, location }): Purchase[] => [
    { kind: "server", type: serverType, location, count: 1 },
    addressPurchase(location, 1),
  ]);
  const floating = Object.values(plan.spec.floatingIps).map(({ family, location }): Purchase => ({
    kind: "floatingIp",
    type: family,
    location,
    count: 1,
  }));
  return [...servers, ...gateway, ...autoscaled, ...addresses, ...floating, ...balancers];
}
