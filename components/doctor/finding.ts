import type { CcmSettings } from "./ccm-settings";
import type { NotChecked } from "./snapshot";

/** Scripts match on these, so none is ever renamed. */
export const CODES = [
  "node-ip-tunnel",
  "node-ip-network-not-named",
  "node-ip-tunnel-or-network",
  "node-ip-family-not-enabled",
  "node-ip-ipv6-host-part",
  "node-ip-unknown",
  "node-uninitialized",
  "node-not-ready",
  "server-off",
  "provider-id-missing",
  "provider-id-foreign",
  "server-not-found",
  "robot-name-mismatch",
  "robot-not-enabled",
  "robot-ipv6-address",
  "ccm-missing",
  "ccm-too-old",
  "ccm-routes-with-robot",
  "ccm-attached-check",
  "ccm-setting-invalid",
  "ccm-not-running",
  "address-stray",
  "family-missing",
  "family-order",
  "load-balancer-no-network",
  "load-balancer-no-location",
  "load-balancer-family",
  "load-balancer-protocol",
  "load-balancer-ipvs",
  "load-balancer-no-targets",
  "load-balancer-other-zone",
  "load-balancer-target-unreachable",
  "load-balancer-full",
  "load-balancer-failing",
  "certificate-expiring",
  "join-failed",
  "join-loop-down",
  "repair-gave-up",
] as const;

export interface Fault {
  code: (typeof CODES)[number];
  cause: string;
  remedy: string;
}

export interface Finding extends Fault {
  node?: string;
  /** As `namespace/name`. */
  service?: string;
  /** The CCM's, as `namespace/name`. */
  workload?: string;
}

export interface Report {
  findings: Finding[];
  notChecked: NotChecked[];
}

/** The doctor could not read something that it cannot do without. */
export class CannotLook extends Error {
  constructor(
    readonly reason: string,
    readonly remedy: string,
  ) {
    super(`${reason}. ${remedy}.`);
  }
}

export function kubeletFlag(flag: string, value: string): string {
  return `--${flag}=${value} on the kubelet (k3s: kubelet-arg "${flag}=${value}")`;
}

export function ccmVariable(name: string, value: string): string {
  return `${name}=${value} on the CCM (chart: env.${name}.value)`;
}

/** A network by itself would turn on routes, and with Robot support the CCM would then exit. */
export function nameNetwork(network: string, { robot }: CcmSettings): string {
  const more = robot
    ? " and HCLOUD_NETWORK_DISABLE_ATTACHED_CHECK=true"
    : " unless the CCM is to route pod traffic";
  return `${ccmVariable("HCLOUD_NETWORK", network)}, with HCLOUD_NETWORK_ROUTES_ENABLED=false${more}`;
}

export const ENABLE_DUAL_STACK = ccmVariable("HCLOUD_INSTANCES_ADDRESS_FAMILY", "dualstack");

export function enableRobot({ fork }: CcmSettings): string {
  if (fork)
    return "Mount a Secret with the keys robot-user and robot-password at /etc/hetzner-secret in the CCM";
  return (
    "Set ROBOT_ENABLED=true, ROBOT_USER and ROBOT_PASSWORD on the CCM (chart: robot.enabled, and the keys " +
    "robot-user and robot-password of its Secret), and with a network also HCLOUD_NETWORK_ROUTES_ENABLED=false"
  );
}
