/** The autoscaler's command line. A flag that the stand-in does not act on is refused, so no test can lean on it. */
import { z } from "zod";

const UNITS: Record<string, number> = { ns: 1e-6, us: 1e-3, ms: 1, s: 1000, m: 60_000, h: 3_600_000 };
const DURATION_PART = /(\d+\.?\d*|\.\d+)(ns|us|ms|s|m|h)/g;

/** Go's durations, in milliseconds. */
const duration = z
  .string()
  .regex(new RegExp(`^(0|(${DURATION_PART.source})+)$`), "not a duration")
  .transform((text) =>
    [...text.matchAll(DURATION_PART)].reduce(
      (sum, [, amount, unit = ""]) => sum + Number(amount) * (UNITS[unit] ?? NaN),
      0,
    ),
  );
export const goBoolean = z.stringbool({
  truthy: ["1", "t", "T", "true", "True", "TRUE"],
  falsy: ["0", "f", "F", "false", "False", "FALSE"],
  case: "sensitive",
});
const integer = z
  .string()
  .regex(/^-?\d+$/, "not an integer")
  .transform(Number);
const fraction = z
  .string()
  .regex(/^(\d+\.?\d*|\.\d+)$/, "not a number")
  .transform(Number);

const group = z
  .string()
  .regex(/^\d+:\d+:[^:]*:[^:]*:/, "expected min:max:type:location:name")
  .transform((text) => {
    const [min, max, type = "", location = "", ...name] = text.split(":");
    return {
      ...{ name: name.join(":"), min: Number(min), max: Number(max) },
      ...{ type: type.toLowerCase(), location: location.toLowerCase() },
    };
  });
export type GroupSpec = z.output<typeof group>;

const expander = z.enum(["least-waste", "least-nodes", "most-pods", "random"]);
export type Expander = z.output<typeof expander>;

const SWITCHES = {
  "cordon-node-before-terminating": goBoolean.default(true),
  "enforce-node-group-min-size": goBoolean.default(false),
  "ignore-daemonsets-utilization": goBoolean.default(false),
  "leader-elect": goBoolean.default(true),
  logtostderr: goBoolean.default(true),
  "scale-down-enabled": goBoolean.default(true),
  "scale-down-unready-enabled": goBoolean.default(true),
  "skip-nodes-with-custom-controller-pods": goBoolean.default(true),
  "skip-nodes-with-local-storage": goBoolean.default(true),
  "skip-nodes-with-system-pods": goBoolean.default(true),
  "write-status-configmap": goBoolean.default(true),
};
const REPEATED = {
  nodes: z.array(group).default([]),
  "startup-taint": z.array(z.string()).default([]),
  "status-taint": z.array(z.string()).default([]),
};
const schema = z.strictObject({
  ...SWITCHES,
  ...REPEATED,
  "blocking-system-pod-distruption-timeout": duration.prefault("1h"),
  "cloud-provider": z.literal("hetzner"),
  expander: z
    .string()
    .transform((text) => text.split(","))
    .pipe(z.array(expander))
    .prefault("least-waste"),
  "expendable-pods-priority-cutoff": integer.default(-10),
  "initial-node-group-backoff-duration": duration.prefault("5m"),
  "leader-elect-lease-duration": duration.prefault("15s"),
  "leader-elect-renew-deadline": duration.prefault("10s"),
  "leader-elect-retry-period": duration.prefault("2s"),
  "max-drain-parallelism": integer.default(1),
  "max-graceful-termination-sec": integer.default(600),
  "max-node-group-backoff-duration": duration.prefault("30m"),
  "max-node-provision-time": duration.prefault("15m"),
  "max-node-startup-time": duration.prefault("15m"),
  "max-pod-eviction-time": duration.prefault("2m"),
  "max-scale-down-parallelism": integer.default(10),
  "max-total-unready-percentage": fraction.default(45),
  namespace: z.string().default("kube-system"),
  "new-pod-scale-up-delay": duration.prefault("0s"),
  "node-delete-delay-after-taint": duration.prefault("5s"),
  "node-group-backoff-reset-timeout": duration.prefault("3h"),
  "ok-total-unready-count": integer.default(3),
  "scale-down-delay-after-add": duration.prefault("10m"),
  "scale-down-delay-after-delete": duration.prefault("0s"),
  "scale-down-delay-after-failure": duration.prefault("3m"),
  "scale-down-unneeded-time": duration.prefault("10m"),
  "scale-down-unready-time": duration.prefault("20m"),
  "scale-down-utilization-threshold": fraction.default(0.5),
  "scan-interval": duration.prefault("10s"),
  stderrthreshold: z.string().optional(),
  "unremovable-node-recheck-timeout": duration.prefault("5m"),
  v: integer.default(0),
});

export type Flags = z.output<typeof schema>;

export function readFlags(args: readonly string[]): Flags {
  const given = new Map<string, string[]>();
  for (const argument of args) {
    const [, name, value] = /^--([^=]+)(?:=(.*))?$/s.exec(argument) ?? [];
    if (name === undefined || !Object.hasOwn(schema.shape, name))
      throw new Error(`unknown flag, or one that the stand-in lacks: ${argument}`);
    if (value === undefined && !(name in SWITCHES)) throw new Error(`flag needs an argument: ${argument}`);
    given.set(name, [...(given.get(name) ?? []), value ?? "true"]);
  }
  const result = schema.safeParse(
    Object.fromEntries([...given].map(([name, values]) => [name, name in REPEATED ? values : values.at(-1)])),
  );
  if (!result.success) throw new Error(`invalid flags: ${z.prettifyError(result.error)}`);
  return result.data;
}
