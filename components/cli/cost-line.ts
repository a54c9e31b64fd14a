import { type Cost, NOT_INCLUDED } from "../plan/live/cost";

export function formatCost({ monthly, monthlyMax, currency, unpriced }: Cost): string {
  const missing = unpriced.length > 0 ? ` Hetzner lists no price for ${unpriced.join(", ")}.` : "";
  const upTo = monthlyMax === undefined ? "" : ` to ${monthlyMax.toFixed(2)}`;
  return `${monthly.toFixed(2)}${upTo} ${currency}, without VAT.${missing} ${NOT_INCLUDED}.`;
}
