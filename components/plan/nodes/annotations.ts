/** The annotations that a user puts on Nodes. */
import { z } from "zod";
import * as f from "../base/fields";
import { syntaxFault } from "../base/labels";
import { quote } from "../base/problems";

/** The state holds them once for each node. */
const MOST_BYTES = 16_384;

/** By key, or by the domain of keys. A changed one would give the node other addresses than planned, or derail a rolling update. */
const OWNERS: readonly [RegExp, string][] = [
  [/^hetzner-k3s\//, "this package"],
  [/^([^/]*\.)?k3s\.(cattle\.)?io\//, "k3s"],
  [/^flannel\.alpha\.coreos\.com\//, "flannel"],
  [
    /^(alpha\.kubernetes\.io\/provided-node-ip|volumes\.kubernetes\.io\/|csi\.volume\.kubernetes\.io\/)/,
    "the kubelet",
  ],
];

function keyFault(key: string): { cause: string; remedy: string } | undefined {
  const [, owner] = OWNERS.find(([pattern]) => pattern.test(key)) ?? [];
  if (owner === undefined) return syntaxFault(key, "");
  return { cause: `${quote(key)} is reserved for ${owner}`, remedy: "Remove the annotation" };
}

/** Text is kept as it is, with its spaces and line breaks. */
const value = f.field("text, in quotes if it is JSON or a number with a point", (given) => {
  if (typeof given === "string" || given === null) return given ?? "";
  return typeof given === "boolean" || Number.isSafeInteger(given) ? JSON.stringify(given) : undefined;
});

export const annotationsSchema = f
  .map(value)
  .superRefine((given, context) => {
    const add = (path: string[], message: string, remedy: string): void =>
      context.addIssue({ code: "custom", path, message, params: { remedy } });
    for (const key of Object.keys(given)) {
      const fault = keyFault(key);
      if (fault) add([key], fault.cause, fault.remedy);
    }
    const bytes = Buffer.byteLength(JSON.stringify(given));
    if (bytes > MOST_BYTES)
      add(
        [],
        `the annotations have ${bytes} bytes, and the limit is 16 KiB`,
        "Put large data into a ConfigMap",
      );
  })
  .default({}) as z.ZodType<Record<string, string>>;

const [MOST_SHOWN, LONGEST_SHOWN] = [100, 200];

/** For the reader of a preview. */
export function summarise(all: readonly (Record<string, string> | undefined)[]): string[] | undefined {
  const pairs = all.flatMap((one = {}) =>
    Object.entries(one).map((pair) => pair.join("=").slice(0, LONGEST_SHOWN)),
  );
  return pairs.length > 0 ? [...new Set(pairs)].sort().slice(0, MOST_SHOWN) : undefined;
}
