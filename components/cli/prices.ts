import { CloudApi, CloudApiError } from "../cloud/api";
import { type Cost, costOf, pricingSchema, type Purchase } from "../plan/live/cost";

/** The cost, or why it is not known. Neither command fails for want of a price. */
export async function lookUpCost(purchases: readonly Purchase[]): Promise<Cost | string> {
  let fault = "Its response is not a price list. Check HCLOUD_ENDPOINT if it is set.";
  try {
    const api = CloudApi.fromEnvironment(process.env, { timeoutSeconds: 5, retrySeconds: [1] });
    if (api === undefined) return "HCLOUD_TOKEN is not set";
    const { data } = pricingSchema.safeParse(await api.get("/pricing"));
    if (data) return costOf(purchases, data.pricing);
  } catch (error) {
    if (!(error instanceof CloudApiError)) throw error;
    fault = error.message;
  }
  console.error(`warning: Hetzner gave no prices. ${fault}`);
  return "Hetzner gave no prices";
}
