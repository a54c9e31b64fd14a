/** Stands in for the `random` provider. */
import { randomBytes } from "node:crypto";
import { z } from "zod";
import { resourceType, serveProvider } from "./provider";

const keepers = z.record(z.string(), z.string()).optional();

serveProvider({
  version: "4.21.6",
  types: {
    "random:index/randomBytes:RandomBytes": resourceType({
      inputs: z.strictObject({ length: z.int().min(1), keepers }),
      replaces: ["length", "keepers"],
      computed: ["base64", "hex"],
      create({ length }) {
        const bytes = randomBytes(length);
        return Promise.resolve({
          id: "none",
          outputs: { base64: bytes.toString("base64"), hex: bytes.toString("hex") },
        });
      },
    }),
    "random:index/randomId:RandomId": resourceType({
      inputs: z.strictObject({ byteLength: z.int().min(1), keepers }),
      replaces: ["byteLength", "keepers"],
      computed: ["hex"],
      create({ byteLength }) {
        const bytes = randomBytes(byteLength);
        return Promise.resolve({ id: bytes.toString("base64url"), outputs: { hex: bytes.toString("hex") } });
      },
    }),
  },
});
