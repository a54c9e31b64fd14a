import { addressChecks } from "./checks/addresses";
import { checkCcm } from "./checks/ccm";
import { checkCertificate } from "./checks/certificate";
import { checkIdentity, checkRenameEvents } from "./checks/identity";
import { checkJoinLoop } from "./checks/join-loop";
import { hasNoPods } from "./checks/load-balancer-health";
import { checkLoadBalancers, wantsLoadBalancer } from "./checks/load-balancers";
import { checkNodeIp } from "./checks/node-ip";
import { checkReadiness } from "./checks/readiness";
import { withRepair } from "./checks/repair";
import { checkRobotIpv6, hasUnconfirmedIpv6 } from "./checks/robot-ipv6";
import { checkTaint } from "./checks/taint";
import { type Cluster, describeCluster } from "./cluster";
import type { Finding, Report } from "./finding";
import { qualifiedName } from "./kubernetes";
import { allowForScaling } from "./scaling";
import type { NotChecked, Snapshot } from "./snapshot";

function checkNodes(cluster: Cluster): Finding[] {
  const checkAddresses = addressChecks(cluster);
  const renamed = checkRenameEvents(cluster);
  const findings = cluster.nodes.flatMap((node) => {
    const refusals = [...checkIdentity(node, cluster), ...checkNodeIp(node, cluster)];
    const explained = refusals.length > 0 || renamed.some((finding) => finding.node === node.name);
    // A node controller that is off is a cause of its own, whatever else is wrong.
    const taint = explained && cluster.ccm?.nodeController ? [] : checkTaint(node, cluster);
    const faults = [...refusals, ...taint, ...checkAddresses(node)];
    const has = (...codes: Finding["code"][]): boolean => faults.some(({ code }) => codes.includes(code));
    return [
      ...faults,
      ...(has("family-order", "robot-ipv6-address") ? [] : checkRobotIpv6(node, cluster)),
      ...(has("server-not-found") ? [] : withRepair(node, checkReadiness(node))),
    ].map((fault) => ({ ...fault, node: node.name }));
  });
  return [...findings, ...renamed];
}

/** What a report with no findings does not vouch for. */
function listGaps(cluster: Cluster): NotChecked[] {
  const { snapshot, nodes, ccm } = cluster;
  const gaps = [...snapshot.notChecked];
  if (!snapshot.cloud) {
    gaps.push({
      what: "Cloud servers' IDs and addresses, networks, and load balancers' targets",
      why: "HCLOUD_TOKEN is not set",
    });
  }
  if (!snapshot.robot && (ccm?.robot || nodes.some(({ kind }) => kind === "robot")))
    gaps.push({ what: "Robot servers' numbers and names", why: "ROBOT_USER and ROBOT_PASSWORD are not set" });
  if (ccm && (ccm.fork || ccm.version === undefined)) {
    gaps.push({
      what: "whether the CCM is recent enough for the Cloud API",
      why: ccm.fork
        ? "it is Syself's fork, which has versions of its own"
        : "its image's tag is not a version",
    });
  }
  const unconfirmed = nodes.filter((node) => hasUnconfirmedIpv6(node, cluster)).map(({ name }) => name);
  if (unconfirmed.length > 0) {
    gaps.push({
      what: `whether these Robot hosts have the ::1 that the CCM lists, and not only ::2: ${unconfirmed.join(", ")}`,
      why: "the doctor does not log in to hosts",
    });
  }
  const balanced = ccm?.loadBalancers && snapshot.cloud ? snapshot.services.filter(wantsLoadBalancer) : [];
  for (const { metadata } of balanced.filter((service) => hasNoPods(service, snapshot)))
    gaps.push({
      what: `the health of the targets of ${qualifiedName(metadata)}`,
      why: "the Service has no pod",
    });
  return gaps;
}

export function diagnose(snapshot: Snapshot): Report {
  const cluster = describeCluster(snapshot);
  const findings = [
    ...checkCcm(cluster),
    ...checkNodes(cluster),
    ...checkJoinLoop(snapshot),
    ...checkLoadBalancers(cluster),
    ...checkCertificate(snapshot.certificateExpiry, snapshot.now),
  ];
  return allowForScaling({ findings, notChecked: listGaps(cluster) }, snapshot);
}
