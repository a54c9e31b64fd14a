import { z } from "zod";
import { accessSettings, wireGuardKey } from "../access/steps";
import { nothing, type StepDefinition } from "../host/definition";

export const FORWARD = {
  script: "gateway/forward.sh",
  settings: z.object({
    /** The one in the Network. */
    interface: z.string(),
    /** The Network's CIDR. */
    range: z.string(),
    apiPort: z.number(),
    /** The first gets the connections while it answers. */
    apiServers: z.array(z.object({ name: z.string(), address: z.string() })),
    access: accessSettings.optional(),
  }),
  input: nothing,
  once: nothing,
  result: z.object({ accessKey: wireGuardKey.optional() }),
} satisfies StepDefinition;
