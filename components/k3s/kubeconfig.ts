import { stringify } from "yaml";
import { apiUrl } from "../plan/ports";
import { sortedEntries } from "../plan/values";

/** What kubeconfig.sh prints. */
export interface AdminCredentials {
  authority: string;
  user: Record<string, string>;
}

export interface KubeconfigParts {
  clusterName: string;
  credentials: AdminCredentials;
  /** The address of each control plane, by name. */
  servers: Record<string, string>;
  coordinator: string;
  hostname?: string;
  /** The address of the API's load balancer. */
  balancer?: string;
  proxyUrl?: string;
}

/** A context for each control plane, so that any one of them is enough to reach the cluster. */
export function formatKubeconfig({
  clusterName,
  credentials,
  servers,
  coordinator,
  hostname,
  balancer,
  proxyUrl,
}: KubeconfigParts): string {
  const user = `${clusterName}-admin`;
  const balanced = balancer === undefined ? undefined : `${clusterName}-load-balancer`;
  const targets = sortedEntries({
    ...servers,
    ...(balanced && balancer && { [balanced]: balancer }),
    ...(hostname !== undefined && { [hostname]: hostname }),
  });
  const config = {
    apiVersion: "v1",
    kind: "Config",
    "current-context": hostname ?? balanced ?? coordinator,
    clusters: targets.map(([name, address]) => ({
      name,
      cluster: {
        server: apiUrl(address),
        "certificate-authority-data": credentials.authority,
        "proxy-url": proxyUrl,
      },
    })),
    contexts: targets.map(([name]) => ({ name, context: { cluster: name, user } })),
    users: [{ name: user, user: credentials.user }],
  };
  // Kubernetes reads YAML 1.1, in which a name such as "no" needs quotes.
  return stringify(config, { lineWidth: 0, version: "1.1" });
}
