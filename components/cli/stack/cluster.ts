/** One `Cluster` in a stack's state. */
import { CloudApi } from "../../cloud/api";
import type { Credentials } from "../../cluster/inventory";
import { quote } from "../../plan/base/problems";
import { type Inventory, INVENTORY_FORMAT } from "../../plan/report/inventory";
import { InputError } from "../input-error";
import { exportStack, type Resource, type StackOptions } from "./export";

export interface StackCluster {
  name: string;
  /** As the user gave it. */
  stack?: string;
  /** All that is below the component. */
  resources: Resource[];
  /** Of the provider that makes its servers. */
  cloud: { token?: string; endpoint?: string };
  /** These two are absent in a state that an earlier release wrote. */
  inventory?: Inventory;
  credentials?: Credentials;
}

export type KnownCluster = StackCluster & Required<Pick<StackCluster, "inventory" | "credentials">>;

const textOf = (value: unknown): string | undefined => (typeof value === "string" && value) || undefined;

function parsed<T>(value: unknown): T | undefined {
  return typeof value === "string" ? (JSON.parse(value) as T) : undefined;
}

function describe(component: Resource, all: readonly Resource[]): StackCluster {
  // A state lists a parent before its children.
  const family = new Set([component.urn]);
  const resources = all.filter(({ urn, parent = "" }) => family.has(parent) && family.add(urn));
  const used = resources.find(({ type }) => type.startsWith("hcloud:"))?.provider;
  const { token, endpoint } = all.find(({ urn, id }) => `${urn}::${id}` === used)?.inputs ?? {};
  const identifier = [component.outputs, ...resources.map(({ inputs }) => inputs)].find(
    (one) => one.clusterIdentifier,
  );
  return {
    name: textOf(identifier?.clusterIdentifier)?.replace(/^.*\//, "") ?? component.urn.replace(/^.*::/, ""),
    resources,
    cloud: { token: textOf(token), endpoint: textOf(endpoint) },
    inventory: parsed(component.outputs.inventory),
    credentials: parsed(component.outputs.credentials),
  };
}

/** The one of `all` that `--name` means. */
export function choose<T extends { name: string }>(all: readonly T[], name: string | undefined): T {
  const [only, other] = all.filter((one) => name === undefined || one.name === name);
  if (only !== undefined && other === undefined) return only;
  throw new InputError(
    `The stack has ${all.map((one) => quote(one.name)).join(", ")}. Choose one with --name.`,
  );
}

export async function openCluster({ stack, name }: StackOptions): Promise<StackCluster> {
  const all = await exportStack(stack);
  const clusters = all
    .filter(({ type }) => type === "hetzner-k3s:index:Cluster")
    .map((one) => describe(one, all));
  if (clusters.length === 0)
    throw new InputError("The stack has no cluster. Run `pulumi up`, or choose another with --stack.");
  const cluster = choose(clusters, name);
  if ((cluster.inventory?.format ?? 0) > INVENTORY_FORMAT)
    throw new InputError(
      "A later release of pulumi-hetzner-k3s has updated this stack. Use that one's command.",
    );
  return { ...cluster, stack };
}

/** For the commands that need the spec. */
export function known(cluster: StackCluster): KnownCluster {
  const { inventory, credentials } = cluster;
  if (inventory && credentials) return { ...cluster, inventory, credentials };
  throw new InputError(
    "The stack does not hold this cluster's spec yet, as after an earlier release. Run `pulumi up` once: it is stored even if that fails at a node.",
  );
}

/** With the token that `pulumi up` would use, if there is one. */
export function cloudOf(
  { cloud }: StackCluster,
  patience?: Parameters<typeof CloudApi.fromEnvironment>[1],
): CloudApi | undefined {
  const { token = process.env.HCLOUD_TOKEN, endpoint = process.env.HCLOUD_ENDPOINT } = cloud;
  return CloudApi.fromEnvironment({ HCLOUD_TOKEN: token, HCLOUD_ENDPOINT: endpoint }, patience);
}
