/** Whether Hetzner sells the servers that are about to be ordered. */
import { z } from "zod";
import { type CloudApi, CloudApiError } from "../cloud/api";
import {
  checkImage,
  checkStock,
  checkType,
  type ImageOffer,
  imageSchema,
  type Order,
  type ServerTypeOffer,
  serverTypeSchema,
} from "../plan/live/catalogue";
import { asWarnings, Check, type Finding } from "../plan/live/findings";
import { unlessUnanswered } from "./token";

export interface Offers {
  /** Empty if Hetzner did not give it. */
  catalogue(): Promise<ServerTypeOffer[]>;
  types(): Promise<Finding[]>;
  stock(override: string): Promise<Finding[]>;
  images(): Promise<Finding[]>;
}

/** An answer of another shape must not pass for "there is no such thing". */
export function read<T>(schema: z.ZodType<T>, answer: unknown, what: string): T {
  const { data } = schema.safeParse(answer);
  if (data !== undefined) return data;
  throw new CloudApiError(
    200,
    `The Cloud API's ${what} are not in the format that this release expects`,
    "Look for a newer release of pulumi-hetzner-k3s",
  );
}

async function findImage(
  api: CloudApi,
  image: string,
  architecture: string,
): Promise<ImageOffer | undefined> {
  if (!/^\d+$/.test(image)) {
    const found = await api.list("images", { name: image, architecture, include_deprecated: "true" });
    return read(z.array(imageSchema), found, "images")[0];
  }
  try {
    return read(z.object({ image: imageSchema }), await api.get(`/images/${image}`), "images").image;
  } catch (error) {
    if (error instanceof CloudApiError && error.status === 404) return undefined;
    throw error;
  }
}

/** It asks for the catalogue and for each image once, and only when a check needs them. */
export function offersFor(api: CloudApi, orders: readonly Order[], now: Date): Offers {
  let listing: Promise<ServerTypeOffer[]> | undefined;
  const types = (): Promise<ServerTypeOffer[]> =>
    (listing ??= api
      .list("server_types")
      .then((all) => read(z.array(serverTypeSchema).min(1), all, "server types")));
  const images = new Map<string, Promise<ImageOffer | undefined>>();

  async function checkImageOf(order: Order, catalogue: readonly ServerTypeOffer[]): Promise<Finding[]> {
    const architecture = catalogue.find(({ name }) => name === order.serverType)?.architecture;
    if (architecture === undefined) return [];
    const key = `${order.image} ${architecture}`;
    if (!images.has(key)) images.set(key, findImage(api, order.image, architecture));
    return checkImage(order, architecture, await images.get(key), now);
  }
  const forEach = (
    name: Check,
    what: string,
    check: (order: Order, catalogue: ServerTypeOffer[]) => Finding[] | Promise<Finding[]>,
  ): Promise<Finding[]> =>
    unlessUnanswered(what, async () => {
      const all = orders.map(async (order) => {
        const found = await check(order, await types());
        return order.onlyWarn?.includes(name) ? asWarnings(found) : found;
      });
      return (await Promise.all(all)).flat();
    });

  return {
    catalogue: () => types().catch(() => []),
    types: () => forEach(Check.Types, "the server types were", (order, all) => checkType(order, all, now)),
    stock: (override) =>
      forEach(Check.Stock, "the stock was", (order, all) =>
        checkStock(order, all, now, order.onlyWarn?.includes(Check.Stock) ? undefined : override),
      ),
    images: () => forEach(Check.Images, "the images were", checkImageOf),
  };
}
