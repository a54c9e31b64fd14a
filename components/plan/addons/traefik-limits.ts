/** The values of Traefik's chart that its load balancer, or a second replica, rules out. */
import { monitorWarnings } from "./definitions";
import { isOn, valueAt } from "./helm-values";
import type { Problem } from "../base/problems";
import { isMapping, type Mapping, toList } from "../base/values";

export const TRAEFIK_VALUES = ["traefik", "values"];
const EXPOSED_BY_CHART = ["web", "websecure"];
const SERVICES = new Map([
  ["lb11", 5],
  ["lb21", 15],
  ["lb31", 30],
]);

/** The ports of the Service that has the load balancer, with what the user says of each. */
export function exposedPorts({ ports }: Mapping): [name: string, port: unknown][] {
  const all = {
    ...Object.fromEntries(EXPOSED_BY_CHART.map((name) => [name, {}])),
    ...(isMapping(ports) && ports),
  };
  return Object.entries(all).filter(([name, port]) => {
    // Older charts have one switch, and newer ones a switch for each Service.
    const expose = valueAt(port, "expose");
    const wanted = isMapping(expose) ? expose.default : expose;
    return port !== null && Boolean(wanted ?? EXPOSED_BY_CHART.includes(name));
  });
}

export function checkPorts(values: Mapping, type: string): Problem[] {
  const ports = exposedPorts(values);
  const problems = ports.flatMap(([name, port]): Problem[] => {
    const key =
      valueAt(port, "protocol") === "UDP" ? "protocol" : isOn(port, "http3.enabled") && "http3.enabled";
    if (!key) return [];
    const path = [...TRAEFIK_VALUES, "ports", name, ...key.split(".")];
    const remedy =
      key === "protocol" ? "Expose it on a NodePort Service in service.additionalServices" : "Remove it";
    return [{ path, cause: "Hetzner's load balancers do not support UDP", remedy }];
  });
  const most = SERVICES.get(type) ?? Infinity;
  if (ports.length <= most) return problems;
  const cause = `an ${type} supports ${most} services, and Traefik exposes ${ports.length} ports`;
  return [
    ...problems,
    { path: [...TRAEFIK_VALUES, "ports"], cause, remedy: "Choose a larger load balancer" },
  ];
}

function runsSeveral(values: Mapping): boolean {
  return (
    valueAt(values, "deployment.kind") === "DaemonSet" || Number(valueAt(values, "deployment.replicas")) > 1
  );
}

const ONE_REPLICA = "Set traefik.values.deployment.replicas to 1";

/** `values` have the planned ones merged in. */
export function checkReplicas(values: Mapping): Problem[] {
  const acme = toList(values.additionalArguments).some(
    (text) => typeof text === "string" && text.includes(".acme."),
  );
  if (!acme || !runsSeveral(values)) return [];
  const cause = "the chart refuses ACME with more than one replica, so there would be no Traefik";
  return [
    {
      path: [...TRAEFIK_VALUES, "additionalArguments"],
      cause,
      remedy: `${ONE_REPLICA}, or use cert-manager`,
    },
  ];
}

/** `values` have the planned ones merged in. */
export function traefikWarnings(values: Mapping): Problem[] {
  const warnings = monitorWarnings(values, TRAEFIK_VALUES);
  if (!runsSeveral(values)) return warnings;
  const resolvers = isMapping(values.certificatesResolvers) ? values.certificatesResolvers : {};
  if (Object.values(resolvers).some((resolver) => isOn(resolver, "acme"))) {
    warnings.push({
      path: [...TRAEFIK_VALUES, "certificatesResolvers"],
      cause: "Traefik's replicas do not share ACME's challenges and certificates",
      remedy: `${ONE_REPLICA}, or use cert-manager`,
    });
  }
  if (isOn(values, "persistence.enabled") && valueAt(values, "persistence.accessMode") !== "ReadWriteMany") {
    warnings.push({
      path: [...TRAEFIK_VALUES, "persistence", "enabled"],
      cause: "the replicas share one volume, which is on one node at a time",
      remedy: ONE_REPLICA,
    });
  }
  return warnings;
}
