import { z } from "zod";
import { nothing, type StepDefinition } from "../host/definition";

export const MOUNT_VOLUMES = {
  script: "volume/mount.sh",
  settings: z.object({
    /** By name. `size` only has the step run when a volume has grown. */
    volumes: z.record(
      z.string(),
      z.object({ size: z.number(), mountPath: z.string(), encrypted: z.boolean() }),
    ),
  }),
  input: z.object({
    ids: z.record(z.string(), z.string().regex(/^\d+$/)),
    passphrase: z.string().optional(),
  }),
  once: nothing,
  result: nothing,
} satisfies StepDefinition;
