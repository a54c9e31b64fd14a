/** How each node is reached, and how it reaches out. SSH, firewalls, k3s's flags, load balancers and the diagram all go by this. */
import { IpFamily } from "../base/families";
import type { Spec } from "../spec/schema";
import type { NetworkPlan } from "./network";

/** What the spec says of a machine's place in the world. */
export type Machine =
  | { kind: "cloud"; publicNetwork: boolean }
  | { kind: "robot"; firewall: boolean }
  | { kind: "foreign"; behindNat: boolean };

export interface Reach {
  /** Those of the cluster's families in which it has a public address. Without one, nobody on the internet can dial it. */
  publicFamilies: readonly IpFamily[];
  /** The address that it leaves from: its own, the gateway's, or that of a NAT which is not the cluster's. */
  egress: "own" | "gateway" | "nat";
  /** What the deployer's SSH goes through. */
  jumpHost?: "bastion" | "gateway" | "coordinator";
  /** Hetzner's; an nftables table for the whole host; or one for the cluster's own ports alone. */
  firewall: "cloud" | "host" | "ports" | "none";
  /** The address at which load balancers reach it. */
  target: "public" | "private" | "none";
}

/** What the deployer uses, by the name of its list in `access`. */
export const SERVICES = ["ssh", "api"] as const;
export type Service = (typeof SERVICES)[number];

/** Whether the deployer, as one of `access.peers`, has no other way to SSH or to the API. */
export function isClosed({ access }: Pick<Spec, "access">, what: Service): boolean {
  return access[what]?.length === 0 && Object.keys(access.peers).length > 0;
}

/** Where peers end. It also leads the deployer to the nodes once SSH is closed. */
export function entranceOf({ mesh }: Pick<NetworkPlan, "mesh">): "gateway" | "coordinator" {
  return mesh ? "coordinator" : "gateway";
}

export function reachOf(
  machine: Machine,
  spec: Pick<Spec, "access" | "ssh">,
  network: Pick<NetworkPlan, "mesh" | "families">,
): Reach {
  const bastion = spec.ssh.bastion && "bastion";
  if (machine.kind === "foreign") {
    // Its sshd is its owner's, so closing the cluster changes nothing there.
    const shared = { jumpHost: bastion, firewall: "ports", target: "none" } as const;
    return machine.behindNat
      ? { ...shared, publicFamilies: [], egress: "nat" }
      : { ...shared, publicFamilies: [IpFamily.Ipv4], egress: "own" };
  }
  if (machine.kind === "cloud" && !machine.publicNetwork)
    return {
      publicFamilies: [],
      egress: "gateway",
      jumpHost: "gateway",
      firewall: "none",
      target: "private",
    };
  const ofRobot = machine.kind === "robot" && machine.firewall ? "host" : "none";
  return {
    publicFamilies: network.families,
    egress: "own",
    jumpHost: isClosed(spec, "ssh") ? entranceOf(network) : bastion,
    firewall: machine.kind === "cloud" ? "cloud" : ofRobot,
    target: network.mesh ? "public" : "private",
  };
}

/** Whether the way to a node's SSH can change while the node stays as it is. */
export function mayBeRerouted({ egress, firewall }: Reach, { access }: Pick<Spec, "access">): boolean {
  return egress !== "own" || firewall === "ports" || Object.keys(access.peers).length > 0;
}

/** Whether the stack and its kubeconfig reach the API at the control planes' node IPs: through the peers' tunnel, or `api.proxyUrl`. */
export function usesInternalApi(spec: Pick<Spec, "access">, controlPlanes: readonly Reach[]): boolean {
  const behindGateway = controlPlanes.some(({ egress }) => egress === "gateway");
  return isClosed(spec, "api") || (spec.access.api?.length === 0 && behindGateway);
}
