/** Checks the arguments of the k3s layer, which may come from anywhere when it is used on its own. */
import { isIP } from "node:net";
import { z } from "zod";
import { checkRestore, restoreFields } from "./backups";
import { planCidrs } from "../network/cluster-cidrs";
import { checkFamilies, describeFamilies, matchesFamilies, usableFamilies } from "../base/families";
import * as f from "../base/fields";
import { checkFiles } from "./files";
import { checkPublicKubelet, type ClusterFacts, type NodeFacts } from "./config";
import type { K3sConfig } from "./merge";
import { checkOverrides } from "./overrides";
import { checkUnavailable } from "./unavailable";
import { annotationsSchema } from "../nodes/annotations";
import { checkLabel, parseTaint, POOL_LABEL } from "../base/labels";
import { parse } from "../base/parse";
import { checkHostName } from "../nodes/pools";
import { type Path, type Problem, quote, refuse } from "../base/problems";
import { contains } from "../base/cidrs";
import { ipFamiliesSchema } from "../spec/common-fields";
import {
  cniSchema,
  type FileSpec,
  filesSchema,
  maintenanceFields,
  cidrsSchema,
  releaseFields,
  timeoutsSchema,
} from "../spec/schema";

const objectNames = f
  .list(f.lowerCase("the name of a Kubernetes object", /^[a-z0-9][a-z0-9.-]*$/))
  .default([]);

const schema = f.section({
  clusterName: f.text,
  ...releaseFields,
  coordinator: f.text.optional(),
  token: f.input,
  agentToken: f.input,
  ipFamilies: ipFamiliesSchema,
  podCidrs: cidrsSchema,
  serviceCidrs: cidrsSchema,
  publicKubelet: f.boolean.default(false),
  addressOwner: f.choice(["k3s", "hcloud"]).default("k3s"),
  cni: cniSchema,
  apiAddress: f.input.optional(),
  serviceLb: f.boolean.default(true),
  traefik: f.boolean.default(false),
  metrics: f.boolean.default(false),
  apiHostname: f.text.optional(),
  proxyUrl: f.url("socks5", "https", "http").optional(),
  timeouts: timeoutsSchema,
  maintenance: f.section(maintenanceFields).prefault({}),
  restore: f.section(restoreFields).optional(),
  snapshotToken: f.input.optional(),
  reinstall: f.section({ releases: objectNames, secrets: objectNames }).prefault({}),
  protect: f.boolean.default(false),
  nodes: z.unknown(),
});

export interface K3sLayout extends z.output<typeof schema> {
  facts: ClusterFacts;
  coordinator: string;
}

export function planFiles(given: unknown, path: Path): Record<string, FileSpec> {
  const { files } = parse(f.section({ files: filesSchema }), { files: given });
  refuse(checkFiles(files, path));
  return files;
}

/** `undefined` if there are none. */
export function planAnnotations(given: unknown): Record<string, string> | undefined {
  const { annotations } = parse(f.section({ annotations: annotationsSchema }), { annotations: given });
  return Object.keys(annotations).length > 0 ? annotations : undefined;
}

export function checkNodeNames(names: readonly string[]): Problem[] {
  return names.flatMap((name) => checkHostName(name, ["nodes", name]));
}

export function planK3s(names: readonly string[], args: unknown): K3sLayout {
  const parsed = parse(schema, args);
  const { clusterName: name, podCidrs, serviceCidrs, serviceLb, apiHostname, addressOwner, cni } = parsed;
  const coordinator = parsed.coordinator ?? [...names].sort()[0] ?? "";
  const { publicKubelet, traefik, metrics } = parsed;
  const families = usableFamilies(parsed.ipFamilies);
  const planned = planCidrs({
    clusterName: name,
    families,
    given: { podCidrs, serviceCidrs },
    nodeCount: names.length,
    path: [],
  });
  const apiNames = apiHostname ? [apiHostname] : [];
  const facts = {
    name,
    families,
    ...planned.cidrs,
    serviceLb,
    traefik,
    metrics,
    addressOwner,
    publicKubelet,
    cni,
    apiNames,
  };
  const problems = [
    ...checkHostName(name, ["clusterName"]),
    ...checkNodeNames(names),
    ...checkFamilies(parsed.ipFamilies, ["ipFamilies"]),
    ...planned.problems,
    ...checkRestore(parsed.restore, ["restore"]),
    ...checkUnavailable(parsed.maintenance),
    ...checkPublicKubelet(facts, ["publicKubelet"]),
  ];
  if (publicKubelet && addressOwner === "k3s") {
    const cause = "k3s's own cloud controller knows the node IPs, so the kubelets can name those";
    problems.push({ path: ["publicKubelet"], cause, remedy: 'Remove it, or set addressOwner to "hcloud"' });
  }
  if (!names.includes(coordinator)) {
    problems.push({
      path: ["coordinator"],
      cause: `${quote(coordinator)} is not among the nodes`,
      remedy: "Give at least one node, and name one of them",
    });
  }
  refuse(problems);
  return { ...parsed, coordinator, facts };
}

/** The names of interfaces and units end up in systemd's files. */
const PLAIN_NAME = /^[\w.@-]+$/;

export function checkNode(
  cluster: ClusterFacts,
  node: NodeFacts,
  networkUnit: string | undefined,
  config: K3sConfig,
): Problem[] {
  const path = ["nodes", node.name];
  const problems = checkOverrides(cluster, node, { path: [...path, "config"], config });
  const add = (key: string, cause: string, remedy: string): void =>
    void problems.push({ path: [...path, key], cause, remedy });

  const wanted = describeFamilies(cluster.families);
  const cidrs = [...cluster.podCidrs, ...cluster.serviceCidrs];
  if (
    node.nodeIps.some((address) => isIP(address) === 0) ||
    !matchesFamilies(node.nodeIps, cluster.families)
  ) {
    add(
      "nodeIps",
      `${quote(node.nodeIps)} is not ${wanted}`,
      "Give the node's addresses on its interface, in the order of ipFamilies",
    );
  } else {
    for (const address of node.nodeIps.filter((one) => cidrs.some((cidr) => contains(cidr, one))))
      add(
        "nodeIps",
        `${address} is in the pod CIDR or the service CIDR`,
        "Choose other podCidrs or serviceCidrs",
      );
  }
  if (cluster.publicKubelet && !matchesFamilies(node.externalIps, cluster.families)) {
    add(
      "externalIps",
      `${quote(node.externalIps)} is not ${wanted}`,
      "Give the public addresses that the kubelet is to name, in the order of ipFamilies",
    );
  }
  if (node.externalIps.some((address) => isIP(address) === 0)) {
    add(
      "externalIps",
      `${quote(node.externalIps)} is not a list of IP addresses`,
      "Give the node's public addresses",
    );
  }
  for (const [key, name] of Object.entries({ interface: node.interface, networkUnit })) {
    if (name !== undefined && !PLAIN_NAME.test(name))
      add(key, `${quote(name)} is not a valid name`, 'Use letters, digits, ".", "@" and "-"');
  }
  for (const taint of node.taints.map(parseTaint)) {
    if ("cause" in taint) add("taints", taint.cause, taint.remedy);
  }
  const labels = Object.entries(node.labels).filter(([key]) => key !== POOL_LABEL);
  return [
    ...problems,
    ...labels.flatMap(([key, value]) => checkLabel(key, value, {}, [...path, "labels", key])),
  ];
}
