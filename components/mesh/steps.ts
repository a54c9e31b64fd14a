import { z } from "zod";
import { accessSettings, wireGuardKey as publicKey } from "../access/steps";
import { nonce, nothing, owner, type StepDefinition } from "../host/definition";
import { setupInput, setupSettings } from "../host/steps";

const keyGeneration = z.number().int().positive().optional();

/** `previousKey` is the one that a member was still using when it made `publicKey`. */
const keys = z.object({ publicKey, previousKey: publicKey.optional(), keyGeneration });

/** By name. One behind NAT has no endpoint. */
const peers = z.record(
  z.string(),
  keys.extend({ endpoint: z.string().optional(), addresses: z.array(z.string()), hub: z.boolean() }),
);

export const TUNNEL_UP = {
  script: "mesh/up.sh",
  settings: z.object({
    interface: z.string(),
    /** Each with the length of its prefix. */
    addresses: z.array(z.string()),
    cidrs: z.array(z.string()),
    /** Only for the reader of a preview. */
    endpoint: z.string().optional(),
    /** Seconds between its packets to each peer, which keep a NAT open. */
    keepalive: z.number().optional(),
    port: z.number(),
    /** Where hubs serve the peer list. */
    rosterPort: z.number(),
    mtu: z.number(),
    hub: z.boolean(),
    keyGeneration,
    setup: setupSettings,
    access: accessSettings.optional(),
  }),
  input: setupInput,
  once: z.object({ generation: z.number(), hubs: peers }).partial(),
  result: keys.extend({ accessKey: publicKey.optional() }),
} satisfies StepDefinition;

export const ADMIT_PEERS = {
  script: "mesh/admit.sh",
  settings: z.object({
    interface: z.string(),
    owner,
    /** Only for the reader of a preview: their addresses, or if there are many, their number. */
    peers: z.union([z.record(z.string(), z.string()), z.number()]).optional(),
  }),
  input: z.object({ members: peers }),
  once: nothing,
  result: z.object({ nonce }),
} satisfies StepDefinition;

export const PRUNE_PEERS = {
  script: "mesh/prune.sh",
  settings: z.object({ interface: z.string(), owner }),
  input: z.object({ wanted: z.array(z.string()), admitted: z.array(nonce) }),
  once: nothing,
  result: nothing,
} satisfies StepDefinition;

export const ROTATE_KEYS = {
  script: "mesh/rotate.sh",
  settings: z.object({ interface: z.string(), keyGeneration: keyGeneration.unwrap() }),
  input: z.object({ admitted: z.array(nonce) }),
  once: nothing,
  result: nothing,
} satisfies StepDefinition;
