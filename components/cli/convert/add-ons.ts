/** The add-ons but for the autoscaler. In earlier releases, some had their keys at the top, or under `manifests`. */
import type { Conversion } from "./draft";
import { either, type Setting } from "./setting";

const MANIFESTS = [
  "cloud_controller_manager_manifest_url",
  "csi_driver_manifest_url",
  "cluster_autoscaler_manifest_url",
  "cluster_autoscaler_container_image_tag",
];
const UPGRADE_MANIFESTS = ["", "deployment_", "crd_", "config_"].map(
  (kind) => `system_upgrade_controller_${kind}manifest_url`,
);
const FROM_CHART = "It comes from its Helm chart, in this package's version unless the spec pins another";
const UPGRADES = "`pulumi up` upgrades the nodes in turn when k3s.version changes";

function listManifests({ root }: Conversion): void {
  for (const scope of [root, root.at("manifests")]) {
    for (const key of MANIFESTS) scope.at(key).unsupported(FROM_CHART);
    for (const key of UPGRADE_MANIFESTS) scope.at(key).unneeded(UPGRADES);
  }
  for (const name of ["csi_driver", "cloud_controller_manager"])
    root.at("addons", name, "manifest_url").unsupported(FROM_CHART);
  root.at("addons", "system_upgrade_controller").unneeded(UPGRADES);
}

export function convertAddOns(conversion: Conversion, location: string): void {
  const { root, draft } = conversion;
  const toggle = (name: string): Setting => root.at("addons", name, "enabled");
  const [csi, ccm, metrics] = [
    toggle("csi_driver"),
    toggle("cloud_controller_manager"),
    toggle("metrics_server"),
  ];
  const storage = either(toggle("local_path_storage_class"), root.at("local_path_storage_class", "enabled"));
  draft.carry(csi, ["csi", "enabled"], csi.flag() ?? true);
  draft.map(ccm, ["ccm", "enabled"], ccm.flag());
  draft.carry(metrics, ["k3s", "metricsServer"], metrics.flag() ?? false);
  draft.carry(storage, ["k3s", "localStorage"], storage.flag() ?? false);

  const [traefik, serviceLb] = [toggle("traefik"), toggle("servicelb")];
  if (traefik.flag()) {
    draft.set(["loadBalancers", "ingress"], { location });
    const reason = "The spec gains a load balancer for it, which Hetzner bills";
    draft.map(traefik, ["traefik", "loadBalancer"], "ingress", reason);
  }
  if (serviceLb.flag() && ccm.flag() !== false)
    serviceLb.unsupported(
      "It runs only in place of Hetzner's load balancers: ccm.manageLoadBalancers: false",
    );
  traefik.unneeded("It is off by default");
  serviceLb.unneeded("It runs only if the CCM manages no load balancers");
  listManifests(conversion);
}
