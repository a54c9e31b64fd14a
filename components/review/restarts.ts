/** Why a node that stays will restart, from the settings of its join step. It follows the revision in stage.sh. */
import { isDeepStrictEqual } from "node:util";
import type { z } from "zod";
import { JOIN } from "../k3s/steps";
import { splitPair } from "../plan/base/labels";
import { toList } from "../plan/base/values";
import { code, names, some } from "./markdown";
import { type Change, changedKeys, differs, settingsOf } from "./preview";

export const restartSchema = JOIN.settings.pick({
  version: true,
  config: true,
  secretConfig: true,
  files: true,
  rebootGeneration: true,
  certificateGeneration: true,
  tokenGeneration: true,
  encryptionKeyGeneration: true,
  restore: true,
  fetched: true,
  scripts: true,
});
type Settings = z.output<typeof restartSchema>;

export interface Restart {
  /** False where the preview cannot tell. */
  certain: boolean;
  /** In Markdown. */
  reasons: string[];
}

/** Labels and taints, which any user of the cluster can read. */
function pairChanges(noun: string, key: string, olds: Settings, news: Settings): string[] {
  const [before = [], after = []] = [olds, news].map(({ config }) =>
    toList(config[key]).filter((pair) => typeof pair === "string"),
  );
  const removed = before.filter((pair) => !after.includes(pair));
  const added = after.filter((pair) => !before.includes(pair));
  const partner = (pair: string, among: string[]): string | undefined =>
    among.find((other) => splitPair(other)[0] === splitPair(pair)[0]);
  const parts = [
    ...added.map((pair) => {
      const old = partner(pair, removed);
      return old === undefined ? `${code(pair)} added` : `${code(old)} → ${code(pair)}`;
    }),
    ...removed.filter((pair) => !partner(pair, added)).map((pair) => `${code(pair)} removed`),
  ];
  if (parts.length > 0) return [`${noun} ${some(parts)}`];
  return isDeepStrictEqual(before, after) ? [] : [`the order of its ${noun}s`];
}

function reasonsBetween(olds: Settings, news: Settings): string[] {
  const secret = (settings: Settings): Record<string, true> =>
    Object.fromEntries((settings.secretConfig ?? []).map((key) => [key, true]));
  // By name alone: a value may be a secret that nobody marked as one.
  const keys = changedKeys({ ...olds.config, ...secret(olds) }, { ...news.config, ...secret(news) }).filter(
    (key) => key !== "node-label" && key !== "node-taint",
  );
  const files = changedKeys(olds.files, news.files);
  return [
    olds.version !== news.version && `k3s ${code(olds.version)} → ${code(news.version)}, after a drain`,
    news.rebootGeneration > olds.rebootGeneration && "a reboot, after a drain",
    news.certificateGeneration !== olds.certificateGeneration && "new certificates",
    news.tokenGeneration !== olds.tokenGeneration && "a new server token",
    (news.encryptionKeyGeneration ?? 0) > (olds.encryptionKeyGeneration ?? 0) &&
      "a new key for Secrets, three times",
    news.restore !== undefined && news.restore.id !== olds.restore?.id && "the restore",
    olds.fetched !== news.fetched && "a setting that it fetches from the control planes",
    ...pairChanges("label", "node-label", olds, news),
    ...pairChanges("taint", "node-taint", olds, news),
    keys.length > 0 && `setting ${names(keys)}`,
    files.length > 0 && `file ${names(files)}`,
  ].filter((reason) => reason !== false);
}

/** For what the settings show. A secret may restart it too. */
export function restartBetween(olds: Settings, news: Settings): Restart | undefined {
  const reasons = reasonsBetween(olds, news);
  return reasons.length > 0 ? { certain: true, reasons } : undefined;
}

export function restartOf(join: Change): Restart | undefined {
  const [olds, news] = [join.olds, join.news].map((inputs) => settingsOf(inputs, JOIN, restartSchema));
  if (!olds || !news) return { certain: false, reasons: ["the preview does not show its settings"] };
  const restart = restartBetween(olds, news);
  if (restart || !differs(join, "stdin")) return restart;
  if (olds.scripts === news.scripts)
    return { certain: true, reasons: ["a secret setting, or a file's content"] };
  if (toList(news.secretConfig).length + Object.keys(news.files).length === 0) return undefined;
  return {
    certain: false,
    reasons: ["this package's new scripts hide whether a secret setting or a file changed too"],
  };
}
