/** A plan's k3s. */
import type * as pulumi from "@pulumi/pulumi";
import { deriveToken } from "../host/keys";
import { K3sControlPlane } from "../k3s/control-plane";
import type { K3sNode } from "../k3s/types";
import { filesFor } from "../plan/k3s/files";
import { swapFiles } from "../plan/nodes/swap";
import type { Role } from "../plan/nodes/pools";
import { entry, mapValues } from "../plan/base/values";
import { maintenanceFields } from "../plan/spec/schema";
import type { Entrances } from "./access";
import { addOnObjects } from "./add-ons";
import type { ClusterFile } from "./args";
import type { Context } from "./servers";

export function k3sNodes(
  { plan, servers, fabric, egressAddress }: Entrances,
  role: Role,
  allFiles: Record<string, ClusterFile>,
): Record<string, K3sNode> {
  const files = filesFor(role, allFiles);
  const nodes = plan.nodes
    .filter((node) => node.role === role)
    .map(({ name, labels, taints, overrides, group, apiAddress }): [string, K3sNode] => {
      const server = entry(servers, name);
      const { host, hostBeforeAdmission, addresses, interface: device } = entry(fabric.members, name);
      const network = {
        nodeIps: addresses,
        externalIps: server.externalIps,
        apiAddress: apiAddress && egressAddress,
        interface: device,
        networkUnit: fabric.unit,
      };
      const known = mapValues(labels, (value, key) =>
        Object.hasOwn(server.labels, key) ? entry(server.labels, key) : value,
      );
      return [
        name,
        {
          host,
          hostBeforeAdmission,
          ...network,
          providerId: server.providerId,
          labels: known,
          annotations: group.spec.annotations,
          taints: [...taints],
          config: overrides,
          files: { ...files, ...swapFiles(group.spec.swap) },
          rebootGeneration: group.spec.rebootGeneration,
        },
      ];
    });
  return Object.fromEntries(nodes);
}

export function createControlPlane(
  { name, parent, plan, secret }: Context,
  nodes: Record<string, K3sNode>,
  apiAddress: pulumi.Output<string> | undefined,
): K3sControlPlane {
  const { k3s, api, timeouts, maintenance, restore, protectControlPlanes } = plan.spec;
  const { network } = plan;
  const ofK3s = Object.entries(maintenance).filter(([key]) => key in maintenanceFields);
  const tokenOf = (generation: number): pulumi.Output<string> =>
    secret.apply((known) => deriveToken(known, "server", generation));
  const ofSnapshot = restore?.tokenGeneration ?? maintenance.tokenGeneration;
  return new K3sControlPlane(
    `${name}-control-plane`,
    {
      clusterName: plan.cluster.name,
      nodes,
      coordinator: plan.coordinator,
      version: k3s.version,
      mirror: k3s.mirror,
      sha256: k3s.sha256,
      token: tokenOf(maintenance.tokenGeneration),
      agentToken: secret.apply((known) => deriveToken(known, "agent")),
      ipFamilies: network.families,
      podCidrs: network.podCidrs,
      serviceCidrs: network.serviceCidrs,
      addressOwner: plan.cluster.addressOwner,
      publicKubelet: plan.cluster.publicKubelet,
      cni: k3s.cni,
      serviceLb: plan.cluster.serviceLb,
      traefik: plan.cluster.traefik,
      metrics: plan.cluster.metrics,
      apiHostname: api.hostname,
      apiAddress,
      proxyUrl: api.proxyUrl,
      timeouts,
      maintenance: Object.fromEntries(ofK3s),
      restore: restore && {
        snapshot: restore.snapshot,
        survivor: restore.survivor,
        generation: restore.generation,
      },
      snapshotToken: ofSnapshot === maintenance.tokenGeneration ? undefined : tokenOf(ofSnapshot),
      reinstall: addOnObjects(plan),
      protect: protectControlPlanes,
    },
    { parent },
  );
}
