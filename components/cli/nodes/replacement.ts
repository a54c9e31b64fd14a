/** The edits of a spec that replace a live server. Each inner list is one update. */
import { Role } from "../../plan/nodes/pools";
import type { Inventory, InventoryGroup } from "../../plan/report/inventory";
import type { Edit } from "../stack/config";

/** What the spec says now. */
export interface Current {
  skip: number[];
  coordinator?: string;
  discardLocalVolumes: string[];
}

const adding = <T>(list: readonly T[], item: T): T[] => [...new Set([...list, item])];

export function replacementEdits(
  { groups }: Inventory,
  { name, group }: { name: string; group: InventoryGroup },
  current: Current,
  discard: boolean,
): Edit[][] {
  const field = (key: string, value: Edit["value"]): Edit => ({ path: [...group.path, key], value });
  const edits = [
    field("skip", adding(current.skip, Number(name.split("-").at(-1)))),
    ...(current.coordinator === name ? [{ path: ["coordinator"], value: group.name }] : []),
    ...(discard
      ? [{ path: ["maintenance", "discardLocalVolumes"], value: adding(current.discardLocalVolumes, name) }]
      : []),
  ];
  const controlPlanes = groups.filter(({ role }) => role === Role.ControlPlane).flatMap(({ nodes }) => nodes);
  // One control plane must outlast each update.
  if (controlPlanes.length > 1 || group.role !== Role.ControlPlane) return [edits];
  return [[field("count", 2)], [field("count", 1), ...edits]];
}
