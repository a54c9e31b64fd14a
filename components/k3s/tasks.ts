/** The steps that only the command line runs. */
import { z } from "zod";
import { nothing, type StepDefinition } from "../host/definition";
import { RETIRE } from "./steps";

const ofNode = RETIRE.settings.pick({ cluster: true, timeout: true }).extend({ node: z.string() });
/** nodes.sh asks for the wanted nodes, and these steps go by none. */
const noNodes = z.object({ nodes: nothing });

export const DRAIN_NODE = {
  script: "k3s/drain-node.sh",
  settings: ofNode.extend({
    purpose: z.enum(["reboot", "replace"]),
    /** Only the guards run. */
    dryRun: z.boolean(),
    drainSeconds: z.number(),
    discardLocalVolumes: z.boolean(),
  }),
  input: noNodes,
  once: nothing,
  /** `alive` is whether its kubelet reports. */
  result: z.object({ alive: z.boolean(), bootId: z.string() }),
} satisfies StepDefinition;

export const AWAIT_NODE = {
  script: "k3s/await-node.sh",
  settings: ofNode.extend({ bootId: z.string(), bootSeconds: z.number(), awaitReady: z.boolean() }),
  input: noNodes,
  once: nothing,
  result: nothing,
} satisfies StepDefinition;

const snapshotFile = z.object({ name: z.string(), bytes: z.number(), time: z.number() });

export const SNAPSHOTS = {
  script: "k3s/snapshots.sh",
  /** With `save`, it first takes one whose name starts so. */
  settings: z.object({ save: z.string().optional() }),
  input: nothing,
  once: nothing,
  result: z.object({
    saved: z.string().optional(),
    folder: z.string(),
    files: z.array(snapshotFile.extend({ tokenHash: z.string().nullable() })),
  }),
} satisfies StepDefinition;

export const REPORT = {
  script: "k3s/report.sh",
  settings: nothing,
  input: nothing,
  once: nothing,
  /** Times are seconds since 1970. Those that may be `null` are a control plane's, and `null` if it got no answer. */
  result: z.object({
    /** The state of its unit, or `absent`. */
    k3s: z.string(),
    pending: z.array(z.enum(["restart", "reboot"])),
    certificatesEnd: z.number().nullable(),
    nodes: z
      .array(
        z.object({
          name: z.string(),
          ready: z.boolean(),
          alive: z.boolean(),
          cordoned: z.boolean(),
          version: z.string(),
        }),
      )
      .nullable(),
    members: z.array(z.string()).nullable(),
    /** Seconds since the last one with each member of the mesh, or `null` for never. */
    handshakes: z.record(z.string(), z.number().nullable()).nullable(),
    lastSnapshot: z.number().nullable(),
  }),
} satisfies StepDefinition;
