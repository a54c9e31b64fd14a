/** Services of type LoadBalancer that the CCM cannot serve. */
import { readGoBoolean } from "../../plan/base/values";
import { EXCLUDE_LABEL } from "../../plan/base/labels";
import type { CcmSettings } from "../ccm-settings";
import { type Cluster, type Node, zoneOfLocation } from "../cluster";
import { type Fault, type Finding, nameNetwork } from "../finding";
import { eventsCommand, isCurrent, qualifiedName, type Service, timeOf } from "../kubernetes";
import { parseSelector } from "../selector";
import type { Snapshot } from "../snapshot";
import { checkHealth } from "./load-balancer-health";
import { checkIpvs } from "./load-balancer-ipvs";
import { ANNOTATION, type Balancer, checkTargets, USE_PUBLIC_TARGETS } from "./load-balancer-targets";
import { INSTALL_CCM } from "./taint";

const FAILURES = ["SyncLoadBalancerFailed", "UpdateLoadBalancerFailed"];
const SUCCESSES = ["EnsuredLoadBalancer", "UpdatedLoadBalancer"];

/** One with a class belongs to another controller. */
export function wantsLoadBalancer({ spec }: Service): boolean {
  return spec.type === "LoadBalancer" && spec.loadBalancerClass === undefined;
}

function option({ metadata }: Service, key: string): string | undefined {
  return metadata.annotations?.[`${ANNOTATION}/${key}`];
}

function isPending({ status }: Service): boolean {
  return !status?.loadBalancer?.ingress?.length;
}

function lastFailure({ metadata }: Service, { events = [] }: Snapshot): string | undefined {
  const outcomes = events
    .filter(
      ({ involvedObject: { kind, name, namespace } }) =>
        kind === "Service" && name === metadata.name && namespace === metadata.namespace,
    )
    .filter(({ reason = "" }) => FAILURES.includes(reason) || SUCCESSES.includes(reason));
  // Events are stamped to the second, and a retry that succeeds may share one with the failure.
  const failed = (reason = ""): number => Number(FAILURES.includes(reason));
  const last = outcomes
    .toSorted((a, b) => timeOf(a) - timeOf(b) || failed(b.reason) - failed(a.reason))
    .at(-1);
  return last && failed(last.reason) ? (last.message ?? "") : undefined;
}

function describeBalancer(service: Service, ccm: CcmSettings, snapshot: Snapshot): Balancer {
  const all = snapshot.cloud?.loadBalancers ?? [];
  const { uid } = service.metadata;
  const actual =
    all.find(({ labels }) => uid !== undefined && labels["hcloud-ccm/service-uid"] === uid) ??
    all.find(({ name }) => name === option(service, "name"));
  const privateTargets = option(service, "use-private-ip");
  return {
    ccm,
    actual,
    failure: lastFailure(service, snapshot),
    privateTargets: privateTargets === undefined ? ccm.privateTargets : readGoBoolean(privateTargets),
    networkZone:
      actual?.location.network_zone ??
      zoneOfLocation(option(service, "location") ?? ccm.location) ??
      option(service, "network-zone") ??
      ccm.networkZone,
  };
}

function checkOptions(service: Service, { ccm, privateTargets, actual }: Balancer): Fault[] {
  const faults: Fault[] = [];
  if (privateTargets && ccm.network === "") {
    faults.push({
      code: "load-balancer-no-network",
      cause:
        "it asks for private targets, and the CCM has no HCLOUD_NETWORK, so its load balancer gets no target",
      remedy: `Either ${USE_PUBLIC_TARGETS}, or set ${nameNetwork("<the nodes' network>", ccm)}`,
    });
  }
  if (service.spec.ipFamilies?.includes("IPv4") === false) {
    faults.push({
      code: "load-balancer-family",
      cause: "it has node ports only in IPv6, and its load balancer reaches nodes over IPv4",
      remedy: "Set spec.ipFamilyPolicy to PreferDualStack on the Service",
    });
  }
  const places = [
    option(service, "location") ?? ccm.location,
    option(service, "network-zone") ?? ccm.networkZone,
  ];
  if (places.every((place) => place === "") && isPending(service) && !actual) {
    faults.push({
      code: "load-balancer-no-location",
      cause: "neither it nor the CCM says where to create its load balancer",
      remedy: `Annotate the Service with ${ANNOTATION}/location=<the nodes' location>`,
    });
  }
  return faults;
}

/** The nodes that the CCM offers as targets, or why there is none. */
function chooseNodes(service: Service, nodes: readonly Node[]): Node[] | Fault {
  const none = (cause: string, remedy: string): Fault => ({
    code: "load-balancer-no-targets",
    cause: `its load balancer gets no target: ${cause}`,
    remedy,
  });
  const included = nodes.filter(({ labels }) => readGoBoolean(labels[EXCLUDE_LABEL] ?? "false") === false);
  if (included.length === 0)
    return none(
      `every node has the label ${EXCLUDE_LABEL}`,
      `Run "kubectl label node <node> ${EXCLUDE_LABEL}-"`,
    );
  const selects = parseSelector(option(service, "node-selector") ?? "");
  const selected = included.filter(({ labels }) => selects?.(labels));
  if (selected.length === 0) {
    return none(
      `its node selector ${selects ? "matches no node that can be a target" : "cannot be parsed"}`,
      `Correct or remove the Service's annotation ${ANNOTATION}/node-selector`,
    );
  }
  const identified = selected.filter(({ claim }) => claim !== undefined);
  if (identified.length > 0) return identified;
  return none(
    "none of its nodes has a Hetzner provider ID",
    "Fix the findings of those nodes, so that each has hcloud://<server ID> or hrobot://<server number>",
  );
}

function checkOutcome(service: Service, balancer: Balancer, cluster: Cluster): Finding[] {
  const { failure, actual } = balancer;
  const failing = (cause: string): Finding[] => [
    { code: "load-balancer-failing", cause, remedy: `Read why in "${eventsCommand(service)}"` },
  ];
  if (failure !== undefined) {
    const code = /\(([a-z]+(?:_[a-z\d]+){0,5})(, \w+)?\)$/.exec(failure)?.[1];
    return failing(
      `the CCM's last attempt to sync its load balancer failed${code ? ` with Hetzner's error ${code}` : ""}`,
    );
  }
  if (actual) return checkHealth(service, actual, balancer, cluster);
  if (cluster.snapshot.cloud) return failing("the Cloud project has no load balancer for it");
  return isPending(service)
    ? failing("the CCM has given it no address yet")
    : checkIpvs(service, balancer, cluster);
}

/** The CCM skips these ports and reports success. */
function checkProtocols({ spec: { ports = [] } }: Service): Fault[] {
  const skipped = ports.filter(({ protocol = "TCP" }) => protocol !== "TCP");
  if (skipped.length === 0) return [];
  return [
    {
      code: "load-balancer-protocol",
      cause: `Hetzner's load balancers support only TCP, so nothing arrives on ${skipped.map(({ port, protocol }) => `${port}/${protocol}`).join(", ")}`,
      remedy:
        "Move such ports to a Service of type NodePort or to host ports, and open them in the nodes' firewalls",
    },
  ];
}

/** The CCM skips these nodes and reports success. Its warning is on the Node, and names the Service without its namespace. */
function checkRoom({ metadata }: Service, { events = [], now }: Snapshot): Fault[] {
  const full = events.some(
    (event) =>
      event.reason === "MaxTargetsReached" &&
      isCurrent(event, now) &&
      event.message?.includes(`service ${metadata.name} `),
  );
  if (!full) return [];
  return [
    {
      code: "load-balancer-full",
      cause:
        "its load balancer has as many targets as its type allows, and the CCM leaves out the other nodes",
      remedy: `Annotate the Service with a larger ${ANNOTATION}/type, or with a ${ANNOTATION}/node-selector`,
    },
  ];
}

/** Causes come before symptoms: the outcome is reported only where no setting explains it. */
function checkService(service: Service, cluster: Cluster): Finding[] {
  const { ccm, snapshot } = cluster;
  if (ccm === undefined) {
    const meant = Object.keys(service.metadata.annotations ?? {}).some((key) => key.startsWith(ANNOTATION));
    const cause = "it asks for a Hetzner load balancer, and the cluster has no CCM to create one";
    return meant && isPending(service) ? [{ code: "ccm-missing", cause, remedy: INSTALL_CCM }] : [];
  }
  if (!ccm.loadBalancers) return [];
  const balancer = describeBalancer(service, ccm, snapshot);
  const nodes = chooseNodes(service, cluster.nodes);
  const causes = [
    ...checkOptions(service, balancer),
    ...(Array.isArray(nodes) ? checkTargets(nodes, balancer, cluster) : [nodes]),
  ];
  return [
    ...(causes.length > 0 ? causes : checkOutcome(service, balancer, cluster)),
    ...checkProtocols(service),
    ...checkRoom(service, snapshot),
  ];
}

export function checkLoadBalancers(cluster: Cluster): Finding[] {
  return cluster.snapshot.services.filter(wantsLoadBalancer).flatMap((service) =>
    checkService(service, cluster).map((finding) => ({
      ...finding,
      service: qualifiedName(service.metadata),
    })),
  );
}
