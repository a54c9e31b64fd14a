/** Warnings about who can get in, and who cannot. */
import { PUBLIC_DEVICES } from "../addons/cilium";
import type { Problem } from "../base/problems";
import type { Decisions } from "../decisions";

export function accessWarnings({ spec, autoscaled }: Decisions): Problem[] {
  const installs = spec.ccm.enabled || spec.repair?.enabled || autoscaled.length > 0;
  const subjects = { ssh: "SSH", api: "the Kubernetes API" };
  return (["ssh", "api"] as const).flatMap((key): Problem[] => {
    const path = ["access", key];
    const cidrs = spec.access[key];
    if (cidrs === undefined) {
      return [
        {
          path,
          cause: `${subjects[key]} is open to the whole internet`,
          remedy: "List the ranges that need it",
        },
      ];
    }
    const needed = key === "ssh" || (installs && spec.api.proxyUrl === undefined);
    if (cidrs.length > 0 || !needed) return [];
    const cause = `${subjects[key]} is closed to everyone, so \`pulumi up\` cannot use it either`;
    return [{ path, cause, remedy: "List the address that you deploy from before any change that needs it" }];
  });
}

export function exposureWarnings({ network, robots, addOns }: Decisions): Problem[] {
  const cilium = addOns.cilium.installation?.facts;
  const warnings: Problem[] = [];
  if (!network.mesh) {
    const what = cilium?.encryption
      ? "Cilium encrypts traffic between pods, and a private network nothing else"
      : "traffic on a private network is not encrypted";
    const remedy = cilium?.encryption
      ? 'Use "mesh" if that matters'
      : 'Use "mesh", or for pods k3s.cilium.encryption, if that matters';
    warnings.push({ path: ["network", "mode"], cause: what, remedy });
  }
  for (const { path } of robots.filter((robot) => !robot.spec.firewall)) {
    warnings.push({
      path: [...path, "firewall"],
      cause: "the kubelet and the pod network listen on the server's public address",
      remedy: "Close them with a firewall of your own",
    });
  }
  if (robots.length > 0 && PUBLIC_DEVICES.some((device) => cilium?.devices.includes(device))) {
    const cause =
      "Cilium answers on node ports before a Robot server's firewall sees the packet, so they are open to everyone there";
    warnings.push({
      path: ["k3s", "cni"],
      cause,
      remedy: "Limit them with Robot's own firewall, or use a private network",
    });
  }
  return warnings;
}
