/** The server types that Hetzner has in stock, and what they cost. */
import { z } from "zod";
import { read } from "../../checks/offers";
import { CloudApi, CloudApiError } from "../../cloud/api";
import { serverTypeSchema } from "../../plan/live/catalogue";
import { costOf, type Pricing, pricingSchema } from "../../plan/live/cost";
import { InputError } from "../input-error";

const typeSchema = serverTypeSchema.extend({ cores: z.number().optional(), memory: z.number().optional() });

export interface Stock {
  types: z.output<typeof typeSchema>[];
  pricing?: Pricing;
}

export interface TypeOnOffer {
  name: string;
  /** With its size and price. */
  description: string;
}

/** No command fails for want of a price. */
async function lookUpPricing(api: CloudApi): Promise<Pricing | undefined> {
  const answer = await api.get("/pricing").catch((error: unknown) => {
    if (!(error instanceof CloudApiError)) throw error;
  });
  const pricing = pricingSchema.safeParse(answer).data?.pricing;
  if (pricing === undefined) console.error("warning: Hetzner gave no prices.");
  return pricing;
}

/** Nothing without HCLOUD_TOKEN. */
export async function lookUpStock(): Promise<Stock | undefined> {
  try {
    const api = CloudApi.fromEnvironment(process.env, { timeoutSeconds: 10, retrySeconds: [1] });
    if (api === undefined) return undefined;
    const types = read(z.array(typeSchema).min(1), await api.list("server_types"), "server types");
    return { types, pricing: await lookUpPricing(api) };
  } catch (error) {
    if (!(error instanceof CloudApiError)) throw error;
    throw new InputError(`${error.message} To continue without checking the stock, unset HCLOUD_TOKEN.`);
  }
}

/** The cheapest first. A type that Hetzner is retiring is left out, since a pool could not grow later. */
export function typesOnOffer({ types, pricing }: Stock, location: string): TypeOnOffer[] {
  return types
    .filter(({ locations }) =>
      locations.some((at) => at.name === location && at.available && !at.deprecation),
    )
    .map(({ name, architecture, cores, memory }) => {
      const cost = pricing && costOf([{ kind: "server", type: name, location, count: 1 }], pricing);
      const price = cost?.unpriced.length === 0 ? cost : undefined;
      const facts = [
        architecture,
        cores && `${cores} vCPU`,
        memory && `${memory} GB`,
        price && `${price.monthly.toFixed(2)} ${price.currency} a month`,
      ];
      const description = `${name} (${facts.filter(Boolean).join(", ")})`;
      return { name, description, monthly: price?.monthly ?? Number.MAX_VALUE };
    })
    .sort((a, b) => a.monthly - b.monthly);
}

export function locationsOnOffer(stock: Stock): string[] {
  const all = new Set(stock.types.flatMap(({ locations }) => locations.map(({ name }) => name)));
  return [...all].filter((location) => typesOnOffer(stock, location).length > 0);
}
