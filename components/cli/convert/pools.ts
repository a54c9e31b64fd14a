/** The masters and the pools of workers. */
import type { Path } from "../../plan/base/problems";
import { slug } from "../init/names";
import type { Conversion } from "./draft";
import { convertExternalPool } from "./external";
import { convertNodeSettings, listOtherNodeSettings } from "./node-settings";
import { either, type Setting } from "./setting";

export interface Pools {
  /** Of the first control plane. */
  location: string;
  /** In the spec, of each pool of Cloud servers. */
  paths: Path[];
  autoscaled: boolean;
  external: boolean;
}

export function mastersOf(root: Setting): Setting {
  return either(root.at("masters_pool"), root.at("masters"));
}

/** Gives names that are valid in a host name, and distinct. */
export function nameGiver(): (wanted: string, fallback: string) => string {
  const taken = new Set<string>();
  return (wanted, fallback) => {
    const base = slug(slug(wanted).slice(0, 60)) || fallback;
    let name = base;
    for (let number = 2; taken.has(name); number++) name = `${base}-${number}`;
    taken.add(name);
    return name;
  };
}

function convertImage({ root, draft, legacy }: Conversion, pool: Setting, base: Path, scaled: boolean): void {
  const image =
    [pool.at("image"), ...(scaled ? [root.at("autoscaling_image")] : [])].find(({ given }) => given) ??
    root.at("image");
  const name = image.text() ?? (legacy ? "ubuntu-22.04" : "ubuntu-24.04");
  const reason = /^\d+$/.test(name) ? "The snapshot must be of Debian or Ubuntu, without k3s" : undefined;
  draft.carry(image, [...base, "image"], name, reason);
}

/** The location of each master. A list has one for each, and a shorter one is gone through again. */
function masterLocations(root: Setting, masters: Setting): { from: Setting; each: string[] } {
  const own = either(masters.at("locations"), masters.at("location"));
  const from = own.items().length > 0 ? own : root.at("location");
  const names = from.texts();
  return { from: from.given ? from : own, each: names.length > 0 ? names : ["fsn1"] };
}

function convertMasters(conversion: Conversion, nameFor: ReturnType<typeof nameGiver>): Pools {
  const { root, draft } = conversion;
  const masters = mastersOf(root);
  const { from, each } = masterLocations(root, masters);
  const total = masters.at("instance_count").number() ?? 1;
  const used = [...new Set(each.slice(0, Math.max(total, 1)))];
  const prefix = masters.at("name").text() ?? "main";
  const paths = used.map((location) => {
    const base = ["controlPlanes", nameFor(used.length > 1 ? `${prefix}-${location}` : prefix, "main")];
    const count = each.reduce(
      (sum, name, index) => sum + (name === location ? Math.ceil((total - index) / each.length) : 0),
      0,
    );
    masters.at("name").mapped(base);
    draft.map(masters.at("instance_type"), [...base, "serverType"], masters.at("instance_type").text());
    draft.carry(from, [...base, "location"], location);
    draft.map(masters.at("instance_count"), [...base, "count"], count);
    convertImage(conversion, masters, base, false);
    convertNodeSettings(conversion, masters, base);
    return base;
  });
  masters.at("autoscaling").unsupported("Control planes do not autoscale");
  return { location: each[0] ?? "", paths, autoscaled: false, external: false };
}

/** Returns whether the pool autoscales. A fork has its own list of such pools, with the bounds beside the type. */
function convertSize({ draft }: Conversion, pool: Setting, base: Path): boolean {
  const [count, scaling] = [pool.at("instance_count"), pool.at("autoscaling")];
  if (!scaling.at("enabled").flag() && pool.path[0] !== "autoscaling_node_pools") {
    scaling.unneeded("It is not enabled");
    draft.map(count, [...base, "count"], count.number() ?? 1);
    return false;
  }
  scaling.at("enabled").mapped([...base, "autoscale"]);
  for (const bound of ["min", "max"]) {
    const setting = either(scaling.at(`${bound}_instances`), pool.at(`instance_${bound}`));
    draft.map(setting, [...base, "autoscale", bound], setting.number() ?? 0);
  }
  count.unneeded("The autoscaler decides the count");
  return true;
}

function listOthers(pool: Setting): void {
  for (const key of ["legacy_instance_type", "include_cluster_name_as_prefix"])
    pool.at(key).unneeded("Nodes are named <cluster>-<pool>-<digest>-<number>");
  listOtherNodeSettings(pool);
}

export function convertPools(conversion: Conversion): Pools {
  const { root, draft, legacy } = conversion;
  const nameFor = nameGiver();
  const pools = convertMasters(conversion, nameFor);
  const workers = [...root.at("worker_node_pools").items(), ...root.at("autoscaling_node_pools").items()];
  for (const pool of workers) {
    const [given, type] = [pool.at("name").text(), pool.at("instance_type").text()];
    const name = nameFor(given ?? "", "workers");
    if (type === "external") {
      convertExternalPool(conversion, pool, name);
      pools.external = true;
      continue;
    }
    const base = ["workers", name];
    pool.at("name").mapped(base, name === given ? undefined : "It has to be unique, and fit in a host name");
    draft.map(pool.at("instance_type"), [...base, "serverType"], type);
    const own = pool.at("location");
    const location = own.given || !root.at("location").given ? own : root.at("location");
    draft.carry(location, [...base, "location"], location.text() ?? (legacy ? pools.location : "fsn1"));
    const scaled = convertSize(conversion, pool, base);
    convertImage(conversion, pool, base, scaled);
    convertNodeSettings(conversion, pool, base);
    pools.paths.push(base);
    pools.autoscaled ||= scaled;
  }
  for (const pool of [mastersOf(root), ...workers]) listOthers(pool);
  listOtherNodeSettings(root);
  for (const key of ["location", "image", "autoscaling_image"]) root.at(key).unneeded("No pool uses it");

  const schedule = root.at("schedule_workloads_on_masters");
  if (workers.length === 0 && schedule.flag() === false)
    schedule.unsupported("There are no workers, so pods run on the control planes");
  else draft.map(schedule, ["scheduleOnControlPlanes"], schedule.flag());
  return pools;
}
