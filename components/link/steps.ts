import { z } from "zod";
import { nothing, type StepDefinition } from "../host/definition";
import { setupInput, setupSettings } from "../host/steps";

export const LINK = {
  script: "link/link.sh",
  settings: z.object({
    address: z.string(),
    /** For a Cloud server, with the name that its interface is to get. */
    mac: z.string().optional(),
    interface: z.string().optional(),
    /** For a Robot server. */
    vlan: z.number().optional(),
    subnet: z.string().optional(),
    keepAddress: z.boolean().optional(),
    /** The Network's CIDR. */
    range: z.string(),
    gateway: z.string(),
    /** Whether the default route leads there too. */
    egress: z.literal(true).optional(),
    mtu: z.number(),
    setup: setupSettings,
  }),
  input: setupInput,
  once: nothing,
  result: z.object({ interface: z.string().min(1), address: z.ipv4() }),
} satisfies StepDefinition;
