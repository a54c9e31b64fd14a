/** Nodes that the cluster autoscaler is adding or removing, and that look broken meanwhile. */
import { GROUP_LABEL } from "../plan/base/labels";
import type { Finding, Report } from "./finding";
import type { KubeNode } from "./kubernetes";
import type { Snapshot } from "./snapshot";

/** Its value is when the autoscaler set it, in seconds. */
const LEAVING_TAINT = "ToBeDeletedByClusterAutoscaler";
/** Twice what the autoscaler gives a drain. A Node that stays for longer is stuck. */
const LEAVING_MS = 20 * 60_000;
const JOINING_MS = 3 * 60_000;
const WHILE_JOINING: readonly Finding["code"][] = [
  "node-not-ready",
  "node-uninitialized",
  "load-balancer-target-unreachable",
];

function isExpected({ code }: Finding, { metadata, spec }: KubeNode, now: number): boolean {
  const taint = spec?.taints?.find(({ key }) => key === LEAVING_TAINT);
  if (taint) return now - Number(taint.value) * 1000 < LEAVING_MS;
  const isNew = now - Date.parse(metadata.creationTimestamp ?? "") < JOINING_MS;
  return isNew && metadata.labels?.[GROUP_LABEL] !== undefined && WHILE_JOINING.includes(code);
}

/** The report without what scaling explains, which it lists as not checked. */
export function allowForScaling({ findings, notChecked }: Report, { nodes, now }: Snapshot): Report {
  const byName = new Map(nodes.map((node) => [node.metadata.name, node]));
  const expected = findings.filter((finding) => {
    const node = byName.get(finding.node ?? "");
    return node !== undefined && finding.code !== "join-failed" && isExpected(finding, node, now);
  });
  if (expected.length === 0) return { findings, notChecked };
  const names = [...new Set(expected.map(({ node }) => node))].join(", ");
  return {
    findings: findings.filter((finding) => !expected.includes(finding)),
    notChecked: [
      ...notChecked,
      { what: `the Nodes ${names}`, why: "the autoscaler is adding or removing them" },
    ],
  };
}
