/** `GET /pricing`, in Hetzner's format. The amounts are the lab's own. */
import { LOCATIONS, type ServerType, serverTypes } from "./catalogue";

/** By the month, without VAT. A server's place in its family is the last but one digit of its type. */
const PRICES = { serverPerSize: 2.5, loadBalancer: 6, ipv4: 0.5, floatingIp: 3 };
const VAT_RATE = 19;

function priceList(monthly: number, locations: readonly { name: string }[]): object[] {
  const money = (net: number): object => ({
    net: net.toFixed(10),
    gross: (net * (1 + VAT_RATE / 100)).toFixed(16),
  });
  return locations.map(({ name }) => ({
    location: name,
    price_hourly: money(monthly / 624),
    price_monthly: money(monthly),
  }));
}

export function pricesOf({ name, locations }: ServerType): object[] {
  return priceList(PRICES.serverPerSize * Number(name.at(-2)), locations);
}

export function pricing(): object {
  return {
    pricing: {
      currency: "EUR",
      vat_rate: VAT_RATE.toFixed(6),
      server_types: serverTypes(new Set()).map((type) => ({
        id: type.id,
        name: type.name,
        prices: pricesOf(type),
      })),
      load_balancer_types: [{ id: 1, name: "lb11", prices: priceList(PRICES.loadBalancer, LOCATIONS) }],
      primary_ips: [{ type: "ipv4", prices: priceList(PRICES.ipv4, LOCATIONS) }],
      floating_ips: ["ipv4", "ipv6"].map((type) => ({
        type,
        prices: priceList(PRICES.floatingIp, LOCATIONS),
      })),
    },
  };
}
