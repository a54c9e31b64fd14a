/** What the command line needs to know of a cluster. `Cluster` keeps it in the stack's state, as of the last update that passed its checks. */
import type { Path } from "../base/problems";
import { mapValues } from "../base/values";
import type { OidcSpec } from "../k3s/oidc";
import { type Purchase, purchasesOf } from "../live/cost";
import { entranceAddress } from "../network/peers";
import { isClosed, type Reach } from "../network/reach";
import { mostNodes } from "../nodes/autoscaled";
import type { Group } from "../nodes/nodes";
import type { Role } from "../nodes/pools";
import type { Plan } from "../plan";
import type { Spec } from "../spec/schema";

/** Rises when an earlier release would misread an inventory. */
export const INVENTORY_FORMAT = 1;

/** A pool, a Robot server or a foreign host. */
export interface InventoryGroup {
  name: string;
  /** In the spec. */
  path: Path;
  role: Role;
  kind: Group["kind"];
  serverType: string;
  location: string;
  jumpHost?: Reach["jumpHost"];
  /** Empty for an autoscaled pool. */
  nodes: string[];
  skip?: number[];
  autoscale?: { nodeGroup: string; min: number; max: number };
}

export interface Inventory {
  format: number;
  name: string;
  version: string;
  coordinator: string;
  /** As the spec has it. */
  namedCoordinator?: string;
  mesh: boolean;
  groups: InventoryGroup[];
  gateway?: { name: string; generation: number };
  /** Of a closed mesh: the coordinator's address in the peers' tunnel. */
  entrance?: string;
  timeouts: Spec["timeouts"];
  maintenance: Spec["maintenance"];
  /** Whether a node can become Ready without a CNI of the user's. */
  awaitReady: boolean;
  restore?: Spec["restore"];
  purchases: Purchase[];
  /** The namespaces of each. */
  users: Record<string, string[]>;
  oidc?: OidcSpec;
}

export function inventoryOf(plan: Plan): Inventory {
  const { spec, gateway } = plan;
  const groups = [...new Set(mostNodes(plan).map(({ group }) => group))].map((group): InventoryGroup => {
    const { name, path, role, kind, serverType, location } = group;
    const scaled = plan.autoscaled.find(({ template }) => template.group === group);
    return {
      ...{ name, path, role, kind, serverType, location },
      jumpHost: group.reach.jumpHost,
      nodes: scaled ? [] : group.members.map((member) => member.name),
      skip: plan.pools.find((pool) => pool.name === name && kind === "cloud")?.spec.skip,
      autoscale: scaled && { nodeGroup: scaled.group, min: scaled.min, max: scaled.max },
    };
  });
  return {
    format: INVENTORY_FORMAT,
    name: plan.cluster.name,
    version: spec.k3s.version,
    coordinator: plan.coordinator,
    namedCoordinator: spec.coordinator,
    mesh: plan.network.mesh,
    groups,
    gateway: gateway && { name: gateway.name, generation: spec.gateway?.generation ?? 0 },
    entrance: plan.network.mesh && isClosed(spec, "ssh") ? entranceAddress(plan) : undefined,
    timeouts: spec.timeouts,
    maintenance: spec.maintenance,
    awaitReady: spec.k3s.cni !== "none",
    restore: spec.restore,
    purchases: purchasesOf(plan),
    users: mapValues(spec.access.users, ({ namespaces = [] }) => namespaces),
    oidc: spec.api.oidc,
  };
}
