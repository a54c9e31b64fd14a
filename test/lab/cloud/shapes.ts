/** What Hetzner's answers always hold, and nothing in the lab depends on. The values are made up. */
import type { Image, Location, ServerType } from "./catalogue";
import type { StartAction } from "./collection";
import { pricesOf } from "./pricing";

const LONG_AGO = "2025-01-01T00:00:00Z";
export const TRAFFIC = { included_traffic: 20 * 2 ** 40, ingoing_traffic: 0, outgoing_traffic: 0 };
export const MOST_TARGETS = 25;

export function describeLocation(location: Location): object {
  const { name } = location;
  return { description: name, city: name, country: "DE", latitude: 0, longitude: 0, ...location };
}

export function describeServerType(type: ServerType): object {
  return {
    ...{ description: type.name, cores: 2, memory: 4, disk: 40, storage_type: "local" },
    prices: pricesOf(type).map((price) => ({
      ...price,
      included_traffic: TRAFFIC.included_traffic,
      price_per_tb_traffic: { net: "1.0000000000", gross: "1.1900000000000000" },
    })),
    cpu_type: type.name.startsWith("ccx") ? "dedicated" : "shared",
    deprecated: type.locations.every(({ deprecation }) => deprecation !== null),
    ...type,
  };
}

export function describeImage(image: Image): object {
  const [flavor, version = null] = image.name.split("-");
  return {
    ...{ description: image.name, os_flavor: flavor, os_version: version, image_size: null, disk_size: 5 },
    ...{ created: LONG_AGO, created_from: null, bound_to: null, deprecated: null, deleted: null },
    ...{ protection: { delete: false }, labels: {} },
    ...image,
  };
}

export function describeLoadBalancerType(name: string): object {
  return {
    ...{ id: 1, name, description: name, deprecated: null, deprecation: null, prices: [] },
    ...{ max_targets: MOST_TARGETS, max_services: 5, max_connections: 10_000, max_assigned_certificates: 10 },
  };
}

/** Gives each action the times of its start and its end. */
export function withTimes(start: StartAction): StartAction {
  return (command, work) => {
    const action = Object.assign(start(command, work), { started: new Date().toISOString(), finished: null });
    const finish = (): object => Object.assign(action, { finished: new Date().toISOString() });
    work.then(finish, finish);
    return action;
  };
}
