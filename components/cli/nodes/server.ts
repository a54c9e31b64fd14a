import type { CloudApi, CloudServer } from "../../cloud/api";
import { CLUSTER_LABEL } from "../../plan/base/labels";
import { InputError } from "../input-error";
import { cloudOf, type StackCluster } from "../stack/cluster";

export function requireCloud(cluster: StackCluster): CloudApi {
  const api = cloudOf(cluster);
  if (api) return api;
  throw new InputError(
    "This needs Hetzner's API, and the stack holds no token. Nothing was changed. Set HCLOUD_TOKEN.",
  );
}

/** Only with this cluster's label. */
export async function serverNamed(
  api: CloudApi,
  cluster: StackCluster,
  name: string,
): Promise<CloudServer | undefined> {
  return (await api.list("servers", { name, label_selector: `${CLUSTER_LABEL}=${cluster.name}` }))[0];
}

/** Absent until the stack has made it. */
export function serverUrn({ resources }: StackCluster, name: string): string | undefined {
  return resources.find(({ type, inputs }) => type === "hcloud:index/server:Server" && inputs.name === name)
    ?.urn;
}
