/** The values of Cilium's chart that the plan rules out without setting them. */
import { monitorWarnings, needsDefinitions } from "./definitions";
import { contradictions, isOn, valueAt } from "./helm-values";
import { IpFamily } from "../base/families";
import { MESH_INTERFACE } from "../base/ports";
import type { Path, Problem } from "../base/problems";
import { type Mapping, readGoBoolean, toList } from "../base/values";
import { parseArgument } from "../k3s/merge";

interface Planned {
  mtu: number;
  ipFamilies: readonly IpFamily[];
  devices: readonly string[];
  encryption: boolean;
}

const TUNNELS =
  "Cilium does not start with this setting in tunnel mode, which it needs between Hetzner's servers";
const UNROUTED =
  "pods would reach nothing outside the cluster, since nothing routes answers to their addresses";
const CLOUDS = ["aksbyocni", "alibabacloud", "azure", "eni", "gke"];

function checkSwitches({ ipFamilies, devices }: Planned, values: Mapping, path: Path): Problem[] {
  const has = (name: string, ...wanted: unknown[]): boolean => wanted.includes(valueAt(values, name));
  const on = (name: string): boolean => isOn(values, name);
  const off = (name: string): boolean => has(name, false);
  const geneve = has("tunnelProtocol", "geneve") && has("loadBalancer.dsrDispatch", "geneve");
  const rules: [names: string[], breaks: (name: string) => boolean, cause: string][] = [
    [["installNoConntrackIptablesRules", "autoDirectNodeRoutes"], on, TUNNELS],
    [
      ["loadBalancer.mode"],
      (name): boolean => has(name, "dsr", "hybrid") && !geneve,
      `${TUNNELS}, unless tunnelProtocol and loadBalancer.dsrDispatch are both "geneve"`,
    ],
    [
      ["loadBalancer.acceleration"],
      (name): boolean => has(name, "native") && devices.includes(MESH_INTERFACE),
      "WireGuard's interface has no XDP, so Cilium would not start on the mesh",
    ],
    [CLOUDS.map((cloud) => `${cloud}.enabled`), on, "this is for another cloud's network"],
    [["enableIPv4Masquerade"], off, UNROUTED],
    [["enableIPv6Masquerade"], (name): boolean => off(name) && ipFamilies.includes(IpFamily.Ipv6), UNROUTED],
    [["agent", "operator.enabled"], off, "no node would become Ready without it"],
    [["k8sServiceHostRef.name"], on, "the plan sets k8sServiceHost, and the chart does not accept both"],
  ];
  return rules.flatMap(([names, breaks, cause]) =>
    names.filter(breaks).map((name) => ({ path: [...path, ...name.split(".")], cause, remedy: "Remove it" })),
  );
}

/** `extraConfig` and `extraArgs` reach the agent past the chart's other values. */
function checkOptions({ mtu, ipFamilies, encryption }: Planned, values: Mapping, path: Path): Problem[] {
  const options: Mapping = {
    mtu,
    ipam: "kubernetes",
    "routing-mode": "tunnel",
    "kube-proxy-replacement": true,
    "install-iptables-rules": true,
    "enable-ipv4": true,
    "enable-ipv4-masquerade": true,
    "enable-ipv6": ipFamilies.includes(IpFamily.Ipv6),
    "enable-wireguard": encryption,
    "auto-direct-node-routes": false,
    "install-no-conntrack-iptables-rules": false,
  };
  const check = (name: string, value: unknown, at: Path): Problem[] => {
    const meant = typeof value === "string" ? (readGoBoolean(value) ?? value) : value;
    return Object.hasOwn(options, name) ? contradictions(options[name], meant, [...path, ...at], false) : [];
  };
  return [
    ...Object.keys(options).flatMap((name) =>
      check(name, (values.extraConfig as Mapping | null | undefined)?.[name], ["extraConfig", name]),
    ),
    ...toList(values.extraArgs).flatMap((text, index) => {
      const { flag, value } = parseArgument(typeof text === "string" ? text : "");
      return check(flag, value, ["extraArgs", index]);
    }),
  ];
}

export function checkCiliumLimits(planned: Planned, values: Mapping, path: Path): Problem[] {
  return [...checkSwitches(planned, values, path), ...checkOptions(planned, values, path)];
}

export function ciliumWarnings(values: Mapping, hasRobotServers: boolean, path: Path): Problem[] {
  const warnings = monitorWarnings(values, path);
  for (const name of ["hubble.tls.auto.method", "clustermesh.apiserver.tls.auto.method"]) {
    if (valueAt(values, name) === "certmanager")
      warnings.push(needsDefinitions([...path, ...name.split(".")], "cert-manager"));
  }
  if (isOn(values, "gatewayAPI.enabled"))
    warnings.push(needsDefinitions([...path, "gatewayAPI", "enabled"], "the Gateway API"));
  const port = Number(values.tunnelPort) || (values.tunnelProtocol === "geneve" ? 6081 : 8472);
  if (hasRobotServers && port !== 8472) {
    warnings.push({
      path: [...path, values.tunnelPort ? "tunnelPort" : "tunnelProtocol"],
      cause: `a Robot server's firewall closes only VXLAN's usual port, so anyone could send into the pod network at udp/${port}`,
      remedy: "Remove it, or close the port with Robot's own firewall",
    });
  }
  return warnings;
}

/** Whether the release has a part that cannot be ready before the CCM runs and the workers have joined, which both wait for it. */
export function needsWholeCluster(values: Mapping, operatorPlaces: number): boolean {
  const parts = [
    "hubble.relay.enabled",
    "hubble.ui.enabled",
    "ingressController.enabled",
    "clustermesh.useAPIServer",
    "authentication.mutual.spire.enabled",
  ];
  return (
    parts.some((name) => isOn(values, name)) || Number(valueAt(values, "operator.replicas")) > operatorPlaces
  );
}
