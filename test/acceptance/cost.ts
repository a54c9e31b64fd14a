import { z } from "zod";
import type { CloudApi } from "../../components/cloud/api";
import type { Options } from "./options";
import { MOST_SERVERS } from "./spec";

const prices = z.array(
  z.object({ location: z.string(), price_hourly: z.object({ net: z.coerce.number() }) }),
);
const named = z.array(z.object({ name: z.string(), prices }));
const schema = z.object({
  pricing: z.object({
    currency: z.string(),
    server_types: named,
    load_balancer_types: named,
    primary_ips: z.array(z.object({ type: z.string(), prices })),
  }),
});

/** Four at first, a worker, a control plane and an autoscaled one. Hetzner bills each by the hour that has begun. */
const SERVERS_MADE = 7;

/** What the user agrees to. */
export async function describeCost(
  api: CloudApi,
  { "server-type": type, location }: Options,
): Promise<string> {
  const { pricing } = schema.parse(await api.get("/pricing"));
  const hourly = (what: string, offer?: { prices: z.output<typeof prices> }): number => {
    const price = offer?.prices.find((one) => one.location === location);
    if (price === undefined)
      throw new Error(`Hetzner has no price for ${what} in ${location}. Check --server-type and --location.`);
    return price.price_hourly.net;
  };
  const server = hourly(
    type,
    pricing.server_types.find(({ name }) => name === type),
  );
  const address = hourly(
    "an IPv4 address",
    pricing.primary_ips.find((one) => one.type === "ipv4"),
  );
  const balancer = hourly(
    "lb11",
    pricing.load_balancer_types.find(({ name }) => name === "lb11"),
  );
  const total = SERVERS_MADE * (server + address) + balancer;
  const existing = (await api.list("servers")).length;
  return [
    `It makes ${SERVERS_MADE} servers of the type ${type} in ${location}, at most ${MOST_SERVERS} at a time, and a load balancer.`,
    `That costs at most ${total.toFixed(3)} ${pricing.currency} for each hour that it runs, without VAT and a 10 GB volume.`,
    ...(existing > 0
      ? [`The project has ${existing} already, which count towards the account's limit and are not touched.`]
      : []),
  ].join("\n");
}
