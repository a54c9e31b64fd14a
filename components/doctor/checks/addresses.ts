/** What a Node lists as its addresses: none that is not the host's own, and the cluster's families in their order. */
import type { Cluster, Node } from "../cluster";
import { ENABLE_DUAL_STACK, type Fault, kubeletFlag } from "../finding";
import { canonical, type Family, familyOf, firstHost, inAny, isPublic, cidrFinder } from "../ip";
import { qualifiedName } from "../kubernetes";

/** The defaults of Docker, Podman and libvirt, and what never leaves a link. */
const BRIDGES = ["172.17.0.1/32", "10.88.0.1/32", "192.168.122.1/32", "169.254.0.0/16", "fe80::/10"];

/** Where CNIs that ignore `spec.podCIDRs` note the address of their own device. */
const CNI_DEVICE = /cilium-host$|^projectcalico\.org\/IPv[46]\w+Addr$/;

type PodCidrOf = ReturnType<typeof cidrFinder>;

function whyStray(address: string, node: Node, podCidrOf: PodCidrOf): string | undefined {
  const cidr = podCidrOf(address);
  if (cidr) return `in the pod CIDR ${cidr}`;
  const devices = Object.entries(node.annotations).filter(([key]) => CNI_DEVICE.test(key));
  if (canonical(devices.map(([, value]) => value)).includes(address)) return "the CNI's own device";
  const meant = [...node.nodeIps, ...(node.server?.cloud?.private_net.map(({ ip }) => ip) ?? [])];
  if (meant.includes(address)) return undefined;
  return inAny(BRIDGES, address) ? "a local bridge or link" : undefined;
}

/** Kubernetes takes a node's primary address from this list. */
function inOrderOfUse({ internalIps, externalIps }: Node): string[] {
  return [...internalIps, ...externalIps];
}

function nodeIpSetting(families: readonly Family[], candidates: readonly string[]): string {
  const chosen = families.map(
    (family) => candidates.find((address) => familyOf(address) === family) ?? `<its ${family} address>`,
  );
  return kubeletFlag("node-ip", chosen.join(","));
}

/** The primary one first. The `kubernetes` Service has only that one, even in a dual-stack cluster. */
function clusterFamilies({ snapshot: { services }, nodes, ccm }: Cluster): Family[] {
  const api = services.find(({ metadata }) => qualifiedName(metadata) === "default/kubernetes");
  const ofPods = nodes.flatMap(({ podCidrs }) => podCidrs.map(familyOf));
  const ofServices = [...(api ? [api] : []), ...services].flatMap(({ spec }) =>
    // A headless Service may name a family that the cluster lacks.
    spec.clusterIP === "None" ? [] : (spec.ipFamilies ?? []),
  );
  const wanted = ofPods.length === 0 && ccm?.families?.length === 2 ? ccm.families : [];
  return [...new Set([...(api?.spec.ipFamilies ?? []), ...ofPods, ...ofServices, ...wanted])];
}

function checkStray(node: Node, families: readonly Family[], podCidrOf: PodCidrOf): Fault[] {
  const reasons = new Map(inOrderOfUse(node).map((address) => [address, whyStray(address, node, podCidrOf)]));
  const own = inOrderOfUse(node).filter((address) => reasons.get(address) === undefined);
  // With no node IP, whatever the host has may be listed. A CNI's addresses then show only as one too many.
  const internal = node.nodeIps.length === 0 ? own.filter((one) => node.internalIps.includes(one)) : [];
  for (const address of internal) {
    if (internal.find((other) => familyOf(other) === familyOf(address)) !== address)
      reasons.set(address, "a second InternalIP of its family");
  }
  const strays = [...reasons].flatMap(([address, why]) => (why ? [`${address} (${why})`] : []));
  if (strays.length === 0) return [];
  const unpinned = node.nodeIps.length === 0 ? ". Its kubelet has no --node-ip" : "";
  return [
    {
      code: "address-stray",
      cause: `it lists ${strays.join(", ")}, where kubectl logs and exec may try to reach the kubelet${unpinned}`,
      remedy: `Set ${nodeIpSetting(families.length > 0 ? families : ["IPv4"], own)}`,
    },
  ];
}

function checkFamilies(node: Node, families: readonly Family[], { ccm }: Cluster): Fault[] {
  const addresses = inOrderOfUse(node);
  const [first] = addresses;
  if (node.uninitialized || first === undefined) return [];
  const candidates = [...node.nodeIps, ...addresses, ...(node.server?.publicIps ?? [])];

  const absent = families.find((family) => !addresses.some((address) => familyOf(address) === family));
  if (absent) {
    const disabled = ccm?.nodeController && ccm.families?.includes(absent) === false;
    const reasons = [
      ...(node.nodeIps.length === 1
        ? ["its kubelet has only one node IP, which drops the other family"]
        : []),
      ...(disabled ? [`${absent} is not among the CCM's address families`] : []),
    ];
    return [
      {
        code: "family-missing",
        cause: `the cluster uses ${absent}, and the node has no such address${reasons.length > 0 ? `: ${reasons.join(", and ")}` : ""}`,
        remedy: `Set ${nodeIpSetting(families, candidates)}${disabled ? `, and ${ENABLE_DUAL_STACK}` : ""}`,
      },
    ];
  }

  const [primary] = families;
  if (primary === undefined || familyOf(first) === primary) return [];
  const cause = `the cluster's primary family is ${primary}, and the node's primary address is ${first}`;
  const fault = (why: string, remedy: string): Fault[] => [
    { code: "family-order", cause: cause + why, remedy },
  ];
  if (node.internalIps.length === 0 || node.internalIps.some((address) => familyOf(address) === primary))
    return fault("", `Set ${nodeIpSetting(families, candidates)}`);
  if (node.kind === "robot" && familyOf(first) === "IPv6" && isPublic(first) && firstHost(first) !== first) {
    return fault(
      `: the CCM takes a Robot server's public address to be ${firstHost(first)}, and any other for an InternalIP, which comes first`,
      `Add that address to the host, and set ${nodeIpSetting(families, [firstHost(first), ...node.externalIps])}`,
    );
  }
  return fault(
    `: an InternalIP comes before any ExternalIP, and it has none in ${primary}`,
    `Give it one, and set ${nodeIpSetting(families, node.internalIps)}`,
  );
}

export function addressChecks(cluster: Cluster): (node: Node) => Fault[] {
  const families = clusterFamilies(cluster);
  const podCidrOf = cidrFinder(cluster.nodes.flatMap(({ podCidrs }) => podCidrs));
  return (node) => [...checkStray(node, families, podCidrOf), ...checkFamilies(node, families, cluster)];
}
