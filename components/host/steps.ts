import { z } from "zod";
import { nothing, type StepDefinition } from "./definition";

/** What setup.sh adds to the definition of a host's first step. */
export const setupSettings = z
  .object({
    authorizedKeys: z.array(z.string()),
    packages: z.array(z.string()),
    sysctls: z.record(z.string(), z.string()),
    securityUpdates: z.boolean(),
    swapGib: z.number().optional(),
    /** The mount path of each, by name. */
    volumes: z.record(z.string(), z.string()).optional(),
    floatingIps: z.array(z.string()).optional(),
  })
  .optional();
export type SetupSettings = z.input<typeof setupSettings>;

export const setupInput = z.object({ script: z.string().optional() });

export const CLIENT_KEY = {
  script: "host/client-key.sh",
  settings: nothing,
  /** Public keys. */
  input: z.object({ accepted: z.string(), revoked: z.array(z.string()) }),
  once: nothing,
  result: nothing,
} satisfies StepDefinition;
