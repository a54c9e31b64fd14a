/** Hetzner's CSI driver, and the values of its chart. `plan` and `pulumi up` both get them from here. */
import coerce from "semver/functions/coerce";
import gte from "semver/functions/gte";
import type { z } from "zod";
import type { AddOn } from "./add-on";
import { monitorWarnings } from "./definitions";
import {
  ADD_ON_NAMESPACE,
  contradictions,
  CREDENTIALS_ANNOTATION,
  HETZNER_CHARTS,
  merge,
  tolerationsFor,
} from "./helm-values";
import * as f from "../base/fields";
import { CONTROL_PLANE_ROLE, parseTaints, PROVIDED_BY_LABEL, type Taint } from "../base/labels";
import type { Path, Problem } from "../base/problems";
import type { Mapping } from "../base/values";
import { chartVersion, passThrough } from "../spec/common-fields";

export const CSI_RELEASE = "hcloud-csi";
export const CSI_TOKEN_SECRET = "hcloud-csi";
export const CSI_PASSPHRASE_SECRET = "hcloud-csi-encryption";
const OLDEST = "2.22.1";
const CREDENTIALS_FOLDER = "/etc/hcloud";

export const csiFields = {
  version: chartVersion
    .refine((version) => gte(coerce(version) ?? OLDEST, OLDEST), {
      error: `before ${OLDEST}, the driver creates volumes in its controller's location instead of their pod's, because this package enables global.enableProvidedByTopology`,
      params: { remedy: `Use ${OLDEST} or later, or leave it out` },
    })
    .default("2.22.1"),
  repository: f.url("https", "http").default(HETZNER_CHARTS),
  defaultStorageClass: f.boolean.default(true),
  encryption: f.boolean.default(false),
  values: passThrough,
  token: f.input.optional(),
};
const section = f.section({ enabled: f.boolean, ...csiFields }).optional();

export interface CsiFacts {
  defaultStorageClass: boolean;
  encryption: boolean;
  /** Restarts the controller when its token changes. */
  credentialsDigest: string;
  tolerations: readonly Taint[];
}

/** Both always exist: a class cannot be changed, and volumes need theirs after the default has moved. */
function storageClasses({ defaultStorageClass, encryption }: CsiFacts): Mapping[] {
  const secret = "csi.storage.k8s.io/node-publish-secret";
  const extraParameters = {
    [`${secret}-name`]: CSI_PASSPHRASE_SECRET,
    [`${secret}-namespace`]: ADD_ON_NAMESPACE,
  };
  return [
    { name: "hcloud-volumes", defaultStorageClass: defaultStorageClass && !encryption },
    {
      name: "hcloud-volumes-encrypted",
      defaultStorageClass: defaultStorageClass && encryption,
      extraParameters,
    },
  ].map((one) => ({ ...one, reclaimPolicy: "Delete" }));
}

/** What the user may repeat, and not change. */
function fixedValues({ credentialsDigest }: CsiFacts): Mapping {
  const nodeSelector = { [PROVIDED_BY_LABEL]: "cloud" };
  return {
    // Keeps a pod with a volume off Robot servers. Volumes record it, so it cannot be turned on later for them.
    global: { enableProvidedByTopology: true },
    controller: {
      // containerd would write an environment variable to disk.
      hcloudToken: { file: `${CREDENTIALS_FOLDER}/token`, value: "" },
      podAnnotations: { [CREDENTIALS_ANNOTATION]: credentialsDigest },
      nodeSelector,
    },
    node: { nodeSelector },
  };
}

export function csiValues(facts: CsiFacts, overrides: Mapping): Mapping {
  const own = {
    storageClasses: storageClasses(facts),
    controller: {
      tolerations: tolerationsFor(facts.tolerations),
      extraVolumes: [{ name: "credentials", secret: { secretName: CSI_TOKEN_SECRET } }],
      extraVolumeMounts: [{ name: "credentials", mountPath: CREDENTIALS_FOLDER, readOnly: true }],
    },
  };
  return [own, overrides, fixedValues(facts)].reduce(merge, {}) as Mapping;
}

export function checkCsiValues(facts: CsiFacts, overrides: Mapping, path: Path): Problem[] {
  const names = storageClasses(facts).map(({ name }) => name);
  const classes: unknown[] = Array.isArray(overrides.storageClasses) ? overrides.storageClasses : [];
  const taken = classes.flatMap((one, index): Problem[] =>
    names.includes((one as Mapping | null)?.name)
      ? [
          {
            path: [...path, "storageClasses", index],
            cause: "this package creates a StorageClass with this name",
            remedy: "Rename it",
          },
        ]
      : [],
  );
  // Its Secrets are there.
  const namespace = overrides.namespaceOverride ? { namespaceOverride: ADD_ON_NAMESPACE } : {};
  const contrary = contradictions({ ...fixedValues(facts), ...namespace }, overrides, path, false).map(
    (problem) =>
      problem.path.includes("hcloudToken")
        ? {
            ...problem,
            cause: "this package manages how the driver gets its token",
            remedy: "Remove it, and use csi.token",
          }
        : problem,
  );
  return [...contrary, ...taken];
}

const NO_CLOUD_SERVER: Problem = {
  path: ["csi", "enabled"],
  cause: "only Cloud servers can have Hetzner's volumes, and the cluster has none",
  remedy: "Add a pool, or set it to false",
};

const TWO_DEFAULT_CLASSES: Problem = {
  path: ["csi", "defaultStorageClass"],
  cause:
    "k3s's local-path is a default StorageClass too, and a PersistentVolumeClaim without a class gets the newer one",
  remedy: "Set k3s.localStorage or csi.defaultStorageClass to false",
};

export const csi: AddOn<z.output<typeof section>, CsiFacts> = {
  schema: section,
  plan(settings, cluster) {
    const path = ["csi", "values"];
    if (!settings?.enabled) return { problems: [], warnings: [] };
    const { defaultStorageClass, encryption, values } = settings;
    const facts = {
      defaultStorageClass,
      encryption,
      credentialsDigest: "<credentials-digest>",
      // Unlike the others' charts, this one does not know the usual taint.
      tolerations: [...parseTaints([`${CONTROL_PLANE_ROLE}:NoSchedule`]), ...cluster.controlPlaneTaints],
    };
    return {
      installation: {
        facts,
        values: csiValues(facts, values),
        releases: [CSI_RELEASE],
        secrets: [CSI_TOKEN_SECRET, CSI_PASSPHRASE_SECRET],
      },
      problems: [
        ...checkCsiValues(facts, values, path),
        ...(cluster.hasCloudServers ? [] : [NO_CLOUD_SERVER]),
      ],
      warnings: [
        ...(defaultStorageClass && cluster.k3s.localStorage ? [TWO_DEFAULT_CLASSES] : []),
        ...monitorWarnings(values, path),
      ],
    };
  },
};
