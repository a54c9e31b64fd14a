import { flagsIn } from "./arguments";
import type { Conversion } from "./draft";
import type { Setting } from "./setting";

/** The flags that are fields of the spec's `autoscaler`. */
const FIELDS = new Map([
  ["scan-interval", "scanSeconds"],
  ["max-node-provision-time", "provisionSeconds"],
  ["scale-down-unneeded-time", "unneededSeconds"],
  ["scale-down-unready-time", "unreadySeconds"],
  ["scale-down-delay-after-add", "delayAfterAddSeconds"],
]);
const TIMING_KEYS = [
  "scan_interval",
  "max_node_provision_time",
  "scale_down_delay_after_add",
  "scale_down_delay_after_delete",
  "scale_down_delay_after_failure",
];

/** Of a duration as Go writes it, such as `1h30m`. */
function secondsOf(text: string): number | undefined {
  const match = /^(?=.)(?:([\d.]+)h)?(?:([\d.]+)m)?(?:([\d.]+)s)?$/.exec(text === "0" ? "0s" : text);
  const [, hours = 0, minutes = 0, seconds = 0] = match ?? [];
  const total = Math.round(3600 * Number(hours) + 60 * Number(minutes) + Number(seconds));
  return match && Number.isFinite(total) ? total : undefined;
}

function convertFlag({ draft }: Conversion, from: Setting, flag: string, value: string | undefined): void {
  const field = FIELDS.get(flag);
  if (value === undefined) return;
  if (field === undefined) return draft.map(from, ["autoscaler", "values", "extraArgs", flag], value);
  const seconds = secondsOf(value);
  if (seconds === undefined) from.refuse('a duration, such as "90s" or "10m"');
  draft.map(from, ["autoscaler", field], seconds);
}

export function convertAutoscaler(conversion: Conversion, autoscaled: boolean): void {
  const { root, draft } = conversion;
  // Before it became an add-on, its timings had a section at the top.
  const [addOn, older] = [root.at("addons", "cluster_autoscaler"), root.at("cluster_autoscaler")];
  const flags = root.at("cluster_autoscaler_args");
  if (!autoscaled) {
    for (const setting of [addOn, older, flags]) setting.unneeded("No pool autoscales");
    return;
  }
  const enabled = addOn.at("enabled");
  if (enabled.flag() === false) enabled.unsupported("A pool with autoscale always brings the autoscaler");
  enabled.unneeded("A pool with autoscale brings the autoscaler");
  for (const key of ["manifest_url", "local_manifest_path", "container_image_tag"])
    addOn.at(key).unsupported("It comes from its Helm chart. See autoscaler.version and autoscaler.release");
  for (const section of [older, addOn]) {
    for (const key of TIMING_KEYS)
      convertFlag(conversion, section.at(key), key.replaceAll("_", "-"), section.at(key).text());
  }
  // The chart takes a flag several times if its keys differ after an underscore.
  const seen = new Map<string, number>();
  for (const { from, flag, value, secret } of flagsIn(conversion, flags)) {
    const repeats = seen.get(flag) ?? 0;
    seen.set(flag, repeats + 1);
    const key = repeats > 0 && !FIELDS.has(flag) ? `${flag}_${repeats + 1}` : flag;
    if (!secret) convertFlag(conversion, from, key, value);
    else if (conversion.isSecret(flag) || /\s/.test(flag))
      from.secret("It could hold a secret. Add it to autoscaler.values.extraArgs yourself");
    else from.secret(draft.askFor(["autoscaler", "values", "extraArgs", key], "that flag's value"));
  }
}
