import { z } from "zod";
import { nothing, type StepDefinition } from "../host/definition";

export const CONFIGURE_FLOATING_IPS = {
  script: "floating/configure.sh",
  /** By name. */
  settings: z.object({ addresses: z.record(z.string(), z.union([z.ipv4(), z.ipv6()])) }),
  input: nothing,
  once: nothing,
  result: nothing,
} satisfies StepDefinition;
