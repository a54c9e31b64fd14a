/** What keeps the CCM from starting. */
import semver from "semver";
import type { CcmSettings } from "../ccm-settings";
import type { Cluster, Node } from "../cluster";
import { ccmVariable, type Fault, type Finding } from "../finding";
import { qualifiedName } from "../kubernetes";
import type { CcmSnapshot } from "../snapshot";

/** Earlier ones read `server.datacenter`, which left the Cloud API in July 2026. */
const OLDEST_CCM = "1.30.1";

function checkVersion({ fork, version }: CcmSettings): Fault[] {
  if (fork || version === undefined || semver.gte(version, OLDEST_CCM)) return [];
  return [
    {
      code: "ccm-too-old",
      cause: `it is version ${version}, and before ${OLDEST_CCM} it panics on a Cloud server, since the API no longer gives a server's datacenter`,
      remedy: `Upgrade it to ${OLDEST_CCM} or later (in this package's spec: ccm.version)`,
    },
  ];
}

function checkSettings({ missing }: CcmSnapshot, ccm: CcmSettings, { snapshot, network }: Cluster): Fault[] {
  const faults: [string, string][] = [
    ...missing.map((what): [string, string] => [`its pod needs ${what}, which does not exist`, "Create it"]),
    ...ccm.invalid.map(([name, allowed]): [string, string] => [
      `it exits because the value of ${name} is invalid`,
      `Set ${name} to ${allowed}`,
    ]),
  ];
  if (ccm.location && ccm.networkZone) {
    faults.push([
      "it exits when load balancers are given both a location and a network zone",
      "Remove HCLOUD_LOAD_BALANCERS_LOCATION or HCLOUD_LOAD_BALANCERS_NETWORK_ZONE",
    ]);
  }
  if (ccm.network && snapshot.cloud && !network) {
    faults.push([
      "HCLOUD_NETWORK matches no network in the project of the doctor's HCLOUD_TOKEN",
      "Set HCLOUD_NETWORK to the name or ID of the nodes' network, with no line break after it",
    ]);
  }
  return faults.map(([cause, remedy]) => ({ code: "ccm-setting-invalid", cause, remedy }));
}

/** The nodes that its pods are on, or, if it is down and those are not known, could be on. */
function hostsOf({ pods = [], workload }: CcmSnapshot, ccm: CcmSettings, nodes: readonly Node[]): Node[] {
  const placed = nodes.filter(({ name }) => pods.some(({ spec }) => spec?.nodeName === name));
  if (placed.length > 0 || ccm.running) return placed;
  const selector = Object.entries(workload.spec.template.spec.nodeSelector ?? {});
  return nodes.filter(({ labels }) => selector.every(([key, value]) => labels[key] === value));
}

function checkAttached(found: CcmSnapshot, ccm: CcmSettings, { nodes }: Cluster): Finding[] {
  if (!ccm.attachedCheck) return [];
  const hosts = hostsOf(found, ccm, nodes);
  // Until the CCM has run once, nothing on a Node says that it is a Robot server.
  const host =
    hosts.find(({ kind }) => kind === "robot") ??
    hosts.find(
      ({ kind, uninitialized }) =>
        kind === undefined && ccm.robot && (!ccm.running || (uninitialized && hasRestarted(found))),
    );
  if (host === undefined) return [];
  return [
    {
      code: "ccm-attached-check",
      node: host.name,
      cause:
        "with HCLOUD_NETWORK set, the CCM asks the metadata service whether its host is attached, and exits without an answer. " +
        `Robot servers have no such service, and this node ${host.kind ? "is" : "seems to be"} one`,
      remedy: `Set ${ccmVariable("HCLOUD_NETWORK_DISABLE_ATTACHED_CHECK", "true")}`,
    },
  ];
}

/** With no readiness probe, a pod that keeps exiting counts as ready for a few seconds each time. */
function hasRestarted({ pods = [] }: CcmSnapshot): boolean {
  return pods.some(({ status }) =>
    status?.containerStatuses?.some(({ restartCount = 0 }) => restartCount > 0),
  );
}

function notRunning({ workload: { kind, metadata, spec }, pods = [] }: CcmSnapshot): Fault {
  const target = `--namespace ${metadata.namespace} ${kind.toLowerCase()}/${metadata.name}`;
  const fault = (cause: string, remedy: string): Fault => ({ code: "ccm-not-running", cause, remedy });
  if (spec.replicas === 0) return fault("it is scaled to zero", `Run "kubectl scale ${target} --replicas 1"`);
  if (pods.some(({ status }) => status?.conditions?.some(({ reason }) => reason === "Unschedulable"))) {
    return fault(
      "its pod cannot be scheduled on any node",
      "Let it tolerate the nodes' taints (chart: additionalTolerations) and check its nodeSelector. " +
        "A node stays not-ready until the CNI runs, so the CNI must tolerate the uninitialized taint",
    );
  }
  const [waiting] = pods.flatMap(({ status }) =>
    (status?.containerStatuses ?? []).flatMap(({ state }) => state?.waiting?.reason ?? []),
  );
  return fault(
    `it has no ready pod${waiting ? ` (${waiting})` : ""}`,
    `Read "kubectl logs ${target} --previous". A token that Hetzner refuses is the usual reason`,
  );
}

export function checkCcm(cluster: Cluster): Finding[] {
  const { ccm } = cluster;
  const found = cluster.snapshot.ccm;
  if (ccm === undefined || found === undefined) return [];
  const findings: Finding[] = [
    ...checkVersion(ccm),
    ...checkSettings(found, ccm, cluster),
    ...checkAttached(found, ccm, cluster),
  ];
  if (ccm.robot && ccm.routes && !ccm.fork) {
    findings.push({
      code: "ccm-routes-with-robot",
      cause:
        "it exits when Robot support and routes are both enabled, and setting HCLOUD_NETWORK enables routes",
      remedy: `Set ${ccmVariable("HCLOUD_NETWORK_ROUTES_ENABLED", "false")}, and let the CNI carry pod traffic in a tunnel`,
    });
  }
  if (findings.length === 0 && !ccm.running) findings.push(notRunning(found));
  return findings.map((finding) => ({ ...finding, workload: qualifiedName(found.workload.metadata) }));
}
