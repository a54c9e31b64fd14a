/** What a pool says about its nodes besides their servers: labels, taints, packages and commands. */
import { checkLabel } from "../../plan/base/labels";
import type { Path } from "../../plan/base/problems";
import type { Conversion } from "./draft";
import { isPlainCommand } from "./secrets";
import { either, type Setting } from "./setting";

interface Pair {
  from: Setting;
  key: string;
  value: string;
}

/** A list of `{ key, value }`, or in the Ruby releases a map. Null stands for a text that is withheld. */
function pairsOf(setting: Setting): Pair[] {
  const read = (from: Setting): string | null => (from.given ? (from.text() ?? null) : "");
  const pairs = setting.isMap
    ? setting.entries().map(([key, from]) => ({ from, key, value: read(from) }))
    : setting.items().map((from) => ({ from, key: read(from.at("key")), value: read(from.at("value")) }));
  return pairs.filter((pair): pair is Pair => pair.key !== null && pair.value !== null);
}

function mapPair({ from }: Pair, to: Path): void {
  for (const part of from.isMap ? [from.at("key"), from.at("value")] : [from]) part.mapped(to);
}

function convertLabels({ draft }: Conversion, pool: Setting, base: Path): void {
  for (const pair of pairsOf(pool.at("labels"))) {
    const path = [...base, "labels", pair.key];
    const [problem] = checkLabel(pair.key, pair.value, {}, path);
    if (problem) {
      pair.from.unsupported(`The label is left out, since ${problem.cause}. ${problem.remedy}`);
      continue;
    }
    draft.set(path, pair.value);
    mapPair(pair, path);
  }
}

function convertTaints({ draft }: Conversion, pool: Setting, base: Path): void {
  const path = [...base, "taints"];
  const taints = pairsOf(pool.at("taints")).map((pair) => {
    const [value = "", ...rest] = pair.value.split(":");
    const apart = pair.from.isMap ? pair.from.at("effect") : undefined;
    const effect = rest.join(":") || (apart?.text() ?? "NoSchedule");
    if (rest.length > 0) apart?.unneeded("The value names the effect");
    apart?.mapped(path, "hetzner-k3s ignores this key, and uses NoSchedule unless the value names an effect");
    mapPair(pair, path);
    return `${pair.key}${value && `=${value}`}:${effect}`;
  });
  if (taints.length > 0) draft.set(path, taints);
}

const REBOOT = /^(sudo )?(reboot|shutdown -r( now| \+?\d+)?|systemctl reboot)$/;

function commandsBeforeK3s(scope: Setting): Setting {
  return either(scope.at("additional_pre_k3s_commands"), scope.at("post_create_commands"));
}

/** A script is copied whole or not at all, since its commands may depend on each other. */
function convertCommands({ draft, isSecret }: Conversion, commands: Setting, base: Path): void {
  const path = [...base, "setupScript"];
  const lines = commands.items().flatMap((item) => {
    const line = item.rawText() ?? "";
    if (!REBOOT.test(line)) return [line];
    item.unsupported("A reboot would cut off the update. Raise maintenance.rebootGeneration afterwards");
    return [];
  });
  if (lines.length === 0) return;
  if (lines.every((line) => isPlainCommand(line) && !isSecret(line))) {
    const script = ["export DEBIAN_FRONTEND=noninteractive", ...lines, ""].join("\n");
    return draft.map(commands, path, script, "The script stops at the first command that fails");
  }
  draft.askFor(path, `a script with the commands of ${commands.path.join(".")}`, "setup.sh");
  commands.secret("These commands could hold a secret. Put them in a script, and set that as setupScript");
}

/** A pool's own list replaces the cluster's, which external nodes do not get. */
export function convertNodeSettings(
  conversion: Conversion,
  pool: Setting,
  base: Path,
  external = false,
): void {
  const { root, draft } = conversion;
  const inherited = (find: (scope: Setting) => Setting): Setting =>
    find(pool).given || external ? find(pool) : find(root);
  convertLabels(conversion, pool, base);
  convertTaints(conversion, pool, base);
  const packages = inherited((scope) => scope.at("additional_packages"));
  if (packages.texts().length > 0) draft.map(packages, [...base, "packages"], packages.texts());
  convertCommands(conversion, inherited(commandsBeforeK3s), base);
}

/** Once all pools are converted, for each of them and for the file's top level. */
export function listOtherNodeSettings(scope: Setting): void {
  for (const setting of [scope.at("additional_packages"), commandsBeforeK3s(scope)]) {
    if (setting.items().length > 0) setting.unneeded("No node of the spec gets it");
  }
  const after = scope.at("additional_post_k3s_commands");
  if (after.items().length > 0)
    after.unsupported("Nothing runs after k3s is installed. Use the pool's setupScript, or a DaemonSet");
  const grow = scope.at("grow_root_partition_automatically");
  if (grow.flag() === false) grow.unsupported("The root partition takes the whole disk");
  else grow.unneeded("The root partition takes the whole disk");
}
