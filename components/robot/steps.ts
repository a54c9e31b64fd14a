import { z } from "zod";
import { hostKey, nothing, type StepDefinition } from "../host/definition";

export const CLAIM = {
  script: "robot/claim.sh",
  settings: z.object({
    owner: z.string(),
    addAddress: z.string().optional(),
    foreign: z.literal(true).optional(),
  }),
  input: nothing,
  once: nothing,
  result: nothing,
} satisfies StepDefinition;

export const FIREWALL = {
  script: "robot/firewall.sh",
  settings: z.object({
    action: z.enum(["try", "keep", "remove", "show"]),
    /** Until rules that were tried and not kept are undone. */
    seconds: z.number(),
  }),
  input: z.object({ ruleset: z.string() }),
  once: nothing,
  result: z.object({ digest: z.string().regex(/^[\da-f]{16}$/) }),
} satisfies StepDefinition;

export const RESCUE = {
  script: "robot/rescue.sh",
  settings: z.object({
    image: z.string(),
    drives: z.array(z.string()),
    raidLevel: z.string().optional(),
    partitions: z.array(z.object({ mount: z.string(), filesystem: z.string(), size: z.string() })),
    generation: z.number(),
  }),
  input: nothing,
  once: nothing,
  result: z.object({ generation: z.number().int().nonnegative(), hostKey }),
} satisfies StepDefinition;

/** It must change nothing, and so cannot use the runtime or jq. inspect.ts runs it, and makes JSON of its lines. */
export const INSPECT = {
  script: "robot/inspect.sh",
  settings: nothing,
  input: nothing,
  once: nothing,
  result: z.object({
    machineId: z.string().regex(/^[\da-f]{32}$/),
    owner: z.string().default(""),
    k3s: z.enum(["absent", "stopped", "running"]),
    system: z.string(),
    architecture: z.string().optional(),
    cmdline: z.string().optional(),
    routes: z.array(z.object({ dst: z.string(), dev: z.string().optional() })),
    ipv6: z.array(z.ipv6()),
    links: z
      .array(
        z.object({
          ifname: z.string(),
          linkinfo: z
            .object({
              info_kind: z.string().optional(),
              info_data: z.object({ id: z.number().optional().catch(undefined) }).optional(),
            })
            .optional(),
        }),
      )
      .min(1),
    listening: z.array(z.string().regex(/^\w+ .*:(\d+|\*)$/)),
  }),
} satisfies StepDefinition;
