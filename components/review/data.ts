/** What a preview does to the pools' volumes, and to the objects of the user's manifests. */
import { stepName } from "../host/definition";
import { MANIFESTS } from "../k3s/steps";
import { isMapping, type Mapping } from "../plan/base/values";
import { VOLUME_LABELS } from "../plan/base/volume-labels";
import { type Danger, loss, risk } from "./danger";
import { names } from "./markdown";
import { type Change, differs, isLost, settingsOf, textOf, Type } from "./preview";

function policyIn(inputs: Mapping | undefined): unknown {
  return isMapping(inputs?.labels) ? inputs.labels[VOLUME_LABELS.reclaimPolicy] : undefined;
}

export function volumeDangers(changes: readonly Change[]): Danger[] {
  const volumes = changes.filter(({ type }) => type === Type.Volume);
  const about = (test: (change: Change) => boolean, danger: (list: string) => Danger): Danger[] => {
    const found = volumes.filter(test).map(({ olds, name }) => textOf(olds?.name) ?? name);
    return found.length > 0 ? [danger(names(found))] : [];
  };
  return [
    ...about(isLost, (list) => loss("Volume deleted", `${list}, with all data`)),
    ...about(
      ({ retained, action }) => retained && (action === "delete" || action === "replace"),
      (list) => risk("Volume detached", `${list} will be kept and billed, and no node gets that data`),
    ),
    ...about(
      ({ olds, news }) => policyIn(olds) === "Retain" && policyIn(news) === "Delete",
      (list) => risk("Volume no longer retained", `${list} will be deleted with their nodes from now on`),
    ),
    ...about(
      ({ olds, news }) => Number(news?.size) < Number(olds?.size),
      (list) => risk("Update will fail", `${list} would shrink, which Hetzner refuses`),
    ),
  ];
}

const objectsSchema = MANIFESTS.settings.pick({ objects: true });

export function manifestDangers(change: Change, isNewCluster: boolean): Danger[] {
  const { own, type, suffix, action, olds, news } = change;
  if (!own || type !== Type.Step || suffix !== stepName(MANIFESTS) || action === "delete") return [];
  const [before, after] = [olds, news].map((inputs) => settingsOf(inputs, MANIFESTS, objectsSchema)?.objects);
  if (after === undefined) {
    // A first preview may know no command at all.
    if (isNewCluster) return [];
    const text = "the preview does not show them, and they are applied with all rights in the cluster";
    return [before?.length ? loss("Manifests", `${text}. Objects may be deleted`) : risk("Manifests", text)];
  }
  const [gone, added] = [
    (before ?? []).filter((title) => !after.includes(title)),
    after.filter((title) => !before?.includes(title)),
  ];
  const others = added.length < after.length && differs(change, "stdin");
  return [
    gone.length > 0 && loss("Objects deleted", `${names(gone)} will leave the manifests`),
    added.length > 0 && risk("Manifests", `${names(added)} will be applied`),
    others && risk("Manifests", "their text changes, which the preview does not show"),
  ].filter((danger) => danger !== false);
}
