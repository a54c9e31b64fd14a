/** Reads the cluster's half of a snapshot. */
import { X509Certificate } from "node:crypto";
import { CLUSTER_LABEL } from "../../plan/base/labels";
import { ccmContainer, SETTINGS } from "../ccm-settings";
import { checkCertificate } from "../checks/certificate";
import { JOIN_FAILURES, JOIN_LOOP } from "../checks/join-loop";
import { CannotLook } from "../finding";
import {
  type EndpointSlice,
  type KubeEvent,
  type KubeNode,
  type Lease,
  type Pod,
  qualifiedName,
  type Service,
  type Workload,
} from "../kubernetes";
import type { CcmSnapshot, NotChecked, Snapshot } from "../snapshot";
import { type Kubectl, KubectlError } from "./kubectl";
import { readKeys, resolveVariables } from "./variables";

const EVERYWHERE = "--all-namespaces";

/** Notes what cannot be read, in place of failing. */
async function optional<T>(gaps: NotChecked[], what: string, reading: Promise<T>): Promise<T | null> {
  try {
    return await reading;
  } catch (error) {
    if (!(error instanceof KubectlError)) throw error;
    const why = error.kind === "forbidden" ? "this user may not read that" : error.why;
    if (!gaps.some((gap) => gap.what === what)) gaps.push({ what, why });
    return null;
  }
}

async function readCertificateExpiry(kubectl: Kubectl, gaps: NotChecked[]): Promise<number | undefined> {
  const data = await kubectl.clientCertificate();
  try {
    return Date.parse(new X509Certificate(Buffer.from(data, "base64")).validTo);
  } catch {
    gaps.push({ what: "the admin certificate's expiry", why: "the kubeconfig's user has no certificate" });
    return undefined;
  }
}

async function readCcm(kubectl: Kubectl, gaps: NotChecked[]): Promise<CcmSnapshot | undefined> {
  const workloads = await kubectl.list<Workload>(
    "Deployments and DaemonSets",
    "deployments.apps,daemonsets.apps",
    EVERYWHERE,
  );
  const [workload, ...others] = workloads
    .filter(ccmContainer)
    .sort((a, b) => Number(a.spec.replicas === 0) - Number(b.spec.replicas === 0));
  const container = workload && ccmContainer(workload);
  if (!workload || !container) return undefined;
  for (const { metadata } of others)
    gaps.push({ what: `a second CCM, ${qualifiedName(metadata)}`, why: "the doctor checks only one" });

  const { namespace = "default" } = workload.metadata;
  const selector = Object.entries(workload.spec.selector?.matchLabels ?? {}).map((pair) => pair.join("="));
  const pods = await optional(
    gaps,
    "the CCM's pods",
    kubectl.list<Pod>("Pods", "pods", `--namespace=${namespace}`, `--selector=${selector.join(",")}`),
  );
  const { variables, missing } = await resolveVariables(container, (source, name, wanted) =>
    optional(gaps, `the ${source} ${namespace}/${name}`, readKeys(kubectl, namespace, source, name, wanted)),
  );
  const unknown = SETTINGS.filter((name) => variables[name] === null);
  if (unknown.length > 0)
    gaps.push({
      what: `everything that depends on the CCM's ${unknown.join(", ")}`,
      why: "the value cannot be read",
    });
  return { workload, container, variables, missing, pods: selector.length > 0 && pods ? pods : undefined };
}

async function readEvents(kubectl: Kubectl): Promise<KubeEvent[]> {
  const about = (kind: string): Promise<KubeEvent[]> =>
    kubectl.list("events", "events", EVERYWHERE, `--field-selector=involvedObject.kind=${kind}`);
  return (await Promise.all([about("Node"), about("Service")])).flat();
}

/** Where kubeadm and its kin keep kube-proxy's settings. k3s has them in its arguments. */
async function readIpvs(kubectl: Kubectl): Promise<boolean> {
  const keys = ["config.conf", "config"];
  const data = await readKeys(kubectl, "kube-system", "ConfigMap", "kube-proxy", keys);
  return keys.some((key) => /^mode: *["']?ipvs/m.test(data?.get(key) ?? ""));
}

async function readJoinLoop(
  kubectl: Kubectl,
  gaps: NotChecked[],
): Promise<Pick<Snapshot, "joinLease" | "joinFailures">> {
  const find = <T>(what: string, object: string): Promise<T | null | undefined> =>
    optional(gaps, what, kubectl.find<T>(object, object, "--namespace=kube-system"));
  const [lease, failures] = await Promise.all([
    find<Lease>("whether the join loop runs", `leases.coordination.k8s.io/${JOIN_LOOP}`),
    find<{ data?: Record<string, string> }>("servers that failed to join", `configmap/${JOIN_FAILURES}`),
  ]);
  return { joinLease: lease ?? undefined, joinFailures: failures?.data };
}

export async function readCluster(kubectl: Kubectl): Promise<Snapshot> {
  const now = Date.now();
  const gaps: NotChecked[] = [];
  const certificateExpiry = await readCertificateExpiry(kubectl, gaps);
  // This one goes first and by itself, so that a login is tried once.
  const nodes = await kubectl.list<KubeNode>("the Nodes", "nodes").catch((error: unknown) => {
    const [expired] =
      certificateExpiry !== undefined && certificateExpiry < now
        ? checkCertificate(certificateExpiry, now)
        : [];
    if (!(error instanceof KubectlError) || !expired) throw error;
    throw new CannotLook(`${error.reason}, and ${expired.cause}`, expired.remedy);
  });
  const isOurs = nodes.some(({ metadata }) => metadata.labels?.[CLUSTER_LABEL] !== undefined);
  const [services, ccm, events, endpointSlices, ipvs, joinLoop] = await Promise.all([
    kubectl.list<Service>("the Services", "services", EVERYWHERE),
    readCcm(kubectl, gaps),
    optional(gaps, "the events of Nodes and Services", readEvents(kubectl)),
    optional(
      gaps,
      "whether Services have pods",
      kubectl.list<EndpointSlice>("EndpointSlices", "endpointslices", EVERYWHERE),
    ),
    optional(gaps, "kube-proxy's mode", readIpvs(kubectl)),
    isOurs ? readJoinLoop(kubectl, gaps) : {},
  ]);
  return {
    ...{ now, certificateExpiry, nodes, services, ccm, ...joinLoop },
    events: events ?? undefined,
    endpointSlices: endpointSlices ?? undefined,
    ipvs: ipvs ?? undefined,
    notChecked: gaps.sort((a, b) => a.what.localeCompare(b.what)),
  };
}
