/** Fields that the spec and the add-ons share. */
import { z } from "zod";
import * as f from "../base/fields";
import { parseTaint } from "../base/labels";

export const chartVersion = f.textField(
  'an exact chart version, such as "1.35.0"',
  (text) => /^v?(\d+\.\d+\.\d+(?:-[\w.]+)?)$/.exec(text)?.[1],
);

export const taint = f.textField("a taint, as key=value:Effect or key:Effect", (text) => {
  const parsed = parseTaint(text);
  return "cause" in parsed ? new f.Rejection(parsed.cause, parsed.remedy) : text;
});

export const passThrough = f.map(z.unknown()).default({});
export const ipFamiliesSchema = f.list(f.choice(["ipv4", "ipv6"])).default(["ipv4"]);

export const bastionSchema = f.section({
  address: f.input,
  port: f.integer(1, 65_535).optional(),
  user: f.input.optional(),
  privateKey: f.input,
  hostKey: f.input,
});
