import { z } from "zod";
import { nothing, type StepDefinition } from "../host/definition";

/** It must change nothing, and so cannot use the runtime or jq. lifecycle.ts runs it with plain arguments. */
export const MEASURE_PATH = {
  script: "foreign/path.sh",
  settings: nothing,
  input: nothing,
  once: nothing,
  /** The largest IPv4 packet that came back; 0 if none did, and null without `ping`. */
  result: z.object({ mtu: z.number().int().nonnegative().nullable() }),
} satisfies StepDefinition;
