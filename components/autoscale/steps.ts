import { z } from "zod";
import { hostKey, nonce, nothing, type StepDefinition } from "../host/definition";
import { CLIENT_KEY, setupSettings } from "../host/steps";
import { JOIN, RETIRE, ROLLING_UPDATE } from "../k3s/steps";
import { LINK } from "../link/steps";
import { TUNNEL_UP } from "../mesh/steps";
import { FIRST_CONTACT } from "../cloud/steps";

const group = z.object({
  pool: z.string(),
  min: z.number(),
  max: z.number(),
  /** With the plan's placeholders, which calls.jq fills in. */
  join: JOIN.settings,
  setup: setupSettings,
  annotations: ROLLING_UPDATE.settings.shape.annotations,
  /** Whether its servers have no public address. */
  egress: LINK.settings.shape.egress,
  /** For the reader of a preview: salted digests of the set-up script, and of the files and secret settings. */
  script: z.string().optional(),
  secrets: z.string().optional(),
});

const groupInput = z.object({
  /** Changes when its nodes have to run their steps again. */
  digest: z.string(),
  /** The throwaway one in its user data. */
  hostKey,
  /** On a mesh, by a server's number from 1. */
  addresses: z.array(z.array(z.string())),
  secretConfig: JOIN.input.shape.config,
  scriptText: z.string().optional(),
  expectation: ROLLING_UPDATE.input.shape.nodes.valueType.omit({
    revision: true,
    nonce: true,
    upgrade: true,
  }),
});

/** Its settings and its input, merged, are the join loop's settings. */
export const PUBLISH = {
  script: "autoscale/publish.sh",
  settings: ROLLING_UPDATE.settings
    .pick({ cluster: true, timeout: true, discardLocalVolumes: true, awaitReady: true, protect: true })
    .extend({
      /** Those that may hold the Lease. */
      controlPlanes: z.array(z.string()),
      connectSeconds: z.number(),
      provisionSeconds: z.number(),
      repair: z.object({ afterSeconds: z.number() }).optional(),
      headStart: FIRST_CONTACT.once,
      mesh: TUNNEL_UP.settings
        .pick({ interface: true, cidrs: true, port: true, rosterPort: true, mtu: true, keyGeneration: true })
        .extend({ generation: z.number() })
        .optional(),
      groups: z.record(z.string(), group),
    }),
  input: z.object({
    cloud: z.object({ endpoint: z.string(), tokenSecret: z.string() }),
    link: LINK.settings
      .pick({ interface: true, range: true, gateway: true, mtu: true })
      .extend({ network: z.string() })
      .optional(),
    /** Only autoscaled servers accept it. */
    privateKey: z.string(),
    /** Once the deployer's key has been rotated. */
    clientKey: CLIENT_KEY.input.optional(),
    /** Where a node joins, by control plane. */
    servers: z.record(z.string(), z.string()),
    files: JOIN.input.shape.files,
    groups: z.record(z.string(), groupInput),
    rolled: nonce,
  }),
  once: nothing,
  result: z.object({ nonce }),
} satisfies StepDefinition;

export const ENABLE_LOOP = {
  script: "autoscale/enable.sh",
  settings: nothing,
  input: nothing,
  once: nothing,
  result: nothing,
} satisfies StepDefinition;

export const UPDATE_GROUPS = {
  script: "autoscale/update.sh",
  settings: ROLLING_UPDATE.settings.extend({ groups: RETIRE.settings.shape.groups }),
  input: z.object({ nodes: RETIRE.input.shape.nodes, published: nonce }),
  once: nothing,
  result: z.object({ nonce }),
} satisfies StepDefinition;
