/** The part of a spec that is about one foreign host as a machine. */
import * as f from "../base/fields";
import { bastionSchema } from "./common-fields";

export const foreignHostFields = {
  address: f.input,
  ssh: f.section({
    user: f.text.default("root"),
    port: f.integer(1, 65_535).default(22),
    privateKey: f.input,
    hostKey: f.input,
    bastion: bastionSchema.optional(),
  }),
  behindNat: f.boolean.default(false),
  checkMtu: f.boolean.default(true),
};
