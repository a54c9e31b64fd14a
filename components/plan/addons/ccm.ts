/** Hetzner's cloud controller manager, in a cluster's spec and on its own. */
import coerce from "semver/functions/coerce";
import type { z } from "zod";
import type { AddOn, Surroundings } from "./add-on";
import { AddressOwner, type CcmFacts, ccmValues, checkCcmValues, DEFAULT_CCM_SECRET } from "./ccm-values";
import { checkCcmVersion } from "./ccm-limits";
import { HETZNER_CHARTS } from "./helm-values";
import * as f from "../base/fields";
import { CONTROL_PLANE_ROLE, parseTaints } from "../base/labels";
import { parse } from "../base/parse";
import { type Path, type Problem, refuse } from "../base/problems";
import type { Deferrable, Mapping } from "../base/values";
import { chartVersion, ipFamiliesSchema, passThrough, taint } from "../spec/common-fields";

export const CCM_RELEASE = "hcloud-cloud-controller-manager";

const fields = {
  version: chartVersion.default("1.35.0"),
  repository: f.url("https", "http").default(HETZNER_CHARTS),
  manageLoadBalancers: f.boolean.default(true),
  values: passThrough,
  token: f.input.optional(),
  existingSecret: f.input.optional(),
};
const section = f.section({ enabled: f.boolean.default(true), ...fields }).prefault({});
type Settings = z.output<typeof section>;

/** The minor versions of Kubernetes that a minor version of the CCM supports. */
const SUPPORT = new Map([["1.35", { oldest: 33, newest: 36 }]]);

function versionWarnings(version: string, k3sVersion: string): Problem[] {
  const support = SUPPORT.get(version.split(".").slice(0, 2).join("."));
  if (support === undefined) {
    const cause = `this package does not know which Kubernetes versions the CCM ${version} supports`;
    return [{ path: ["ccm", "version"], cause, remedy: "Check its release notes, or leave the version out" }];
  }
  const minor = coerce(k3sVersion)?.minor ?? 0;
  if (minor >= support.oldest && minor <= support.newest) return [];
  return [
    {
      path: ["k3s", "version"],
      cause: `the CCM ${version} supports Kubernetes 1.${support.oldest} to 1.${support.newest}, and this is 1.${minor}`,
      remedy: "Choose a k3s version in that range, or another ccm.version",
    },
  ];
}

function checkCredentials(given: { token?: unknown; existingSecret?: unknown }, path: Path): Problem[] {
  if (given.token === undefined || given.existingSecret === undefined) return [];
  return [
    {
      path: [...path, "existingSecret"],
      cause: "token is set too, and the CCM can use only one of them",
      remedy: "Keep one of the two",
    },
  ];
}

function shown(value: Deferrable<string> | undefined, placeholder: string): string {
  return typeof value === "string" ? value : placeholder;
}

function factsOf({ manageLoadBalancers, existingSecret }: Settings, cluster: Surroundings): CcmFacts {
  const network = cluster.privateNetwork;
  return {
    addressOwner: cluster.addressOwner,
    ipFamilies: cluster.families,
    manageLoadBalancers,
    robot: cluster.hasRobotServers,
    secretName: shown(existingSecret ?? DEFAULT_CCM_SECRET, "<existing-secret>"),
    credentialsDigest: existingSecret === undefined ? "<credentials-digest>" : undefined,
    networkId: network && shown(network.id, "<network-id>"),
    networkZone: network?.zone,
    loadBalancerCidr: network?.loadBalancerCidr,
    nodeSelector: { [CONTROL_PLANE_ROLE]: "true" },
    tolerations: cluster.controlPlaneTaints,
  };
}

export const ccm: AddOn<Settings, CcmFacts> = {
  schema: section,
  plan(settings, cluster) {
    const path = ["ccm", "values"];
    const problems = checkCredentials(settings, ["ccm"]);
    if (!settings.enabled) return { problems, warnings: [] };
    const facts = factsOf(settings, cluster);
    return {
      installation: {
        facts,
        values: ccmValues(facts, settings.values),
        releases: [CCM_RELEASE],
        secrets: settings.existingSecret === undefined ? [DEFAULT_CCM_SECRET] : [],
      },
      problems: [
        ...problems,
        ...checkCcmVersion(settings, ["ccm"]),
        ...checkCcmValues(facts, settings.values, path),
      ],
      warnings: versionWarnings(settings.version, cluster.k3s.version),
    };
  },
};

const standalone = f.section({
  ...fields,
  addressOwner: f.choice([AddressOwner.K3s, AddressOwner.Hcloud]).default(AddressOwner.Hcloud),
  ipFamilies: ipFamiliesSchema,
  networkId: f.reference.optional(),
  networkZone: f.text.optional(),
  loadBalancerCidr: f.cidr.optional(),
  robot: f.section({ user: f.input, password: f.input }).optional(),
  nodeSelector: f.map(f.text).default({}),
  tolerations: f.list(taint).default([]),
});

/** Checks the arguments of the component, which may come from anywhere when it is used on its own. */
export function planStandaloneCcm(args: unknown): {
  version: string;
  repository: string;
  values: Mapping;
  facts: CcmFacts;
} {
  const parsed = parse(standalone, args);
  refuse([...checkCredentials(parsed, []), ...checkCcmVersion(parsed, [])]);
  const { version, repository, values, addressOwner, ipFamilies, manageLoadBalancers, nodeSelector } = parsed;
  const facts = {
    addressOwner,
    ipFamilies,
    manageLoadBalancers,
    nodeSelector,
    networkZone: parsed.networkZone,
    loadBalancerCidr: parsed.loadBalancerCidr,
    robot: parsed.robot !== undefined,
    secretName: DEFAULT_CCM_SECRET,
    tolerations: parseTaints(parsed.tolerations),
  };
  return { version, repository, values, facts };
}
