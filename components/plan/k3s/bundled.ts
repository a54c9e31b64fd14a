/** The parts of k3s that the spec turns on and off. */
import type { ClusterFacts } from "./config";
import { combine, type K3sConfig } from "./merge";
import type { Problem } from "../base/problems";
import { REGISTRIES_FILE } from "./registries";
import type { Spec } from "../spec/schema";
import { TRAEFIK_FILE } from "../addons/traefik";
import { readGoBoolean, toList } from "../base/values";

const PARTS = { localStorage: "local-storage", metricsServer: "metrics-server" } as const;
const SWITCHES = Object.entries(PARTS) as [keyof typeof PARTS, string][];

/** For control planes. */
export function bundledConfig({ k3s, registries }: Spec): K3sConfig {
  const disable = SWITCHES.filter(([field]) => k3s[field] === false).map(([, part]) => part);
  return {
    ...(disable.length > 0 && { disable }),
    ...(registries?.embedded && { "embedded-registry": true }),
  };
}

/** The settings that the user passes through to all control planes. */
function givenConfig({ k3s }: Spec): K3sConfig {
  return combine([k3s.config, k3s.controlPlaneConfig]);
}

export function checkBundled(spec: Spec, { publicKubelet }: ClusterFacts): Problem[] {
  const { k3s, traefik, registries } = spec;
  const given = givenConfig(spec);
  const flag = (key: string): boolean | undefined => readGoBoolean(toList(given[key]).join());
  const disabled = toList(given.disable);
  const clashes: [found: unknown, path: string[], other: string][] = [
    ...SWITCHES.map(([field, part]): (typeof clashes)[number] => [
      k3s[field] && disabled.includes(part),
      ["k3s", field],
      `the k3s setting disable: ${part}`,
    ]),
    [
      k3s.metricsServer && publicKubelet,
      ["k3s", "metricsServer"],
      "network.addressOwner, with which metrics-server would reach the kubelets outside the mesh",
    ],
    [traefik && disabled.includes("traefik"), ["traefik"], "the k3s setting disable: traefik"],
    [traefik && flag("disable-helm-controller"), ["traefik"], "the k3s setting disable-helm-controller"],
    [traefik && TRAEFIK_FILE in k3s.files, ["traefik"], `${TRAEFIK_FILE} in k3s.files`],
    [registries && REGISTRIES_FILE in k3s.files, ["registries"], `${REGISTRIES_FILE} in k3s.files`],
    [
      registries?.embedded && flag("embedded-registry") === false,
      ["registries", "embedded"],
      "the k3s setting embedded-registry",
    ],
    [registries && given["private-registry"], ["registries"], "the k3s setting private-registry"],
  ];
  return clashes
    .filter(([found]) => found)
    .map(([, path, other]) => ({ path, cause: `this contradicts ${other}`, remedy: "Keep one of the two" }));
}

export function runsLocalStorage(spec: Spec): boolean {
  return spec.k3s.localStorage !== false && !toList(givenConfig(spec).disable).includes(PARTS.localStorage);
}
