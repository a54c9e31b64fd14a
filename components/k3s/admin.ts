/** The administrator's kubeconfigs, from the step that prints the credentials. */
import * as pulumi from "@pulumi/pulumi";
import type { Step } from "../host/step";
import { IpFamily, ofFamily } from "../plan/base/families";
import { mapValues } from "../plan/base/values";
import type { K3sLayout } from "../plan/k3s/layout";
import { formatKubeconfig } from "./kubeconfig";
import type { KUBECONFIG } from "./steps";
import type { K3sNode } from "./types";

export function assembleKubeconfig(
  step: Step<typeof KUBECONFIG>,
  nodes: Record<string, K3sNode>,
  layout: K3sLayout,
): pulumi.Output<string> {
  const servers = mapValues(
    nodes,
    ({ externalIps = [], host, apiAddress }) =>
      apiAddress ??
      pulumi
        .all([pulumi.output(externalIps), pulumi.output(host.address)])
        // The deployer is known to reach that one.
        .apply(([external, address]) => (external.includes(address) ? address : (external[0] ?? address))),
  );
  const { facts, coordinator, apiHostname: hostname, proxyUrl } = layout;
  const text = pulumi
    .all([step.result(), pulumi.output(servers), pulumi.output(layout.apiAddress)])
    .apply(([credentials, known, balancer]) =>
      formatKubeconfig({
        clusterName: facts.name,
        credentials,
        servers: known,
        coordinator,
        hostname,
        balancer,
        proxyUrl,
      }),
    );
  return pulumi.secret(text);
}

export function internalKubeconfig(
  step: Step<typeof KUBECONFIG>,
  nodes: Record<string, K3sNode>,
  { facts, coordinator, proxyUrl }: K3sLayout,
): pulumi.Output<string> {
  const addresses = mapValues(nodes, ({ nodeIps }) =>
    pulumi.output(nodeIps).apply((known) => ofFamily(known, IpFamily.Ipv4) ?? known[0] ?? ""),
  );
  const text = pulumi
    .all([step.result(), pulumi.output(addresses)])
    .apply(([credentials, servers]) =>
      formatKubeconfig({ clusterName: facts.name, credentials, servers, coordinator, proxyUrl }),
    );
  return pulumi.secret(text);
}
