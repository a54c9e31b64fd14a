import type { Conversion } from "./draft";
import type { Layout } from "./network";
import { either, type Setting } from "./setting";

const VALUES = ["k3s", "cilium", "values"];

/** Returns the spec's `k3s.cni`. */
export function chooseCni({ root, draft }: Conversion): string {
  const [enabled, mode] = [root.at("networking", "cni", "enabled"), root.at("networking", "cni", "mode")];
  const off = either(enabled, root.at("disable_flannel"));
  if (off.flag() === (off !== enabled)) {
    draft.map(off, ["k3s", "cni"], "none", "Install your CNI after the first update");
    mode.unneeded("The CNI is turned off");
    return "none";
  }
  off.unneeded("A CNI is installed by default");
  draft.map(mode, ["k3s", "cni"], mode.text());
  return mode.text()?.toLowerCase() ?? "flannel";
}

function convertHubble({ draft }: Conversion, cilium: Setting): void {
  const on = cilium.at("hubble_enabled").flag() ?? true;
  draft.map(
    cilium.at("hubble_enabled"),
    [...VALUES, "hubble", "enabled"],
    cilium.at("hubble_enabled").flag(),
  );
  for (const part of ["relay", "ui"]) {
    const setting = cilium.at(`hubble_${part}_enabled`);
    if (!on) setting.unneeded("Hubble is off");
    else if (setting.given) draft.map(setting, [...VALUES, "hubble", part, "enabled"], setting.flag());
    else setting.orDefault().unsupported(`It is off. Set k3s.cilium.values.hubble.${part}.enabled for it`);
  }
  cilium.at("hubble_metrics").unsupported("List them in k3s.cilium.values.hubble.metrics.enabled");
}

function convertCilium(conversion: Conversion, cni: Setting): void {
  const { draft } = conversion;
  const cilium = cni.at("cilium");
  const copy = (key: string, path: string, read: (setting: Setting) => unknown): void =>
    draft.map(cilium.at(key), [...VALUES, ...path.split(".")], read(cilium.at(key)));
  const expect = (key: string, planned: string): void => {
    const [setting, reason] = [cilium.at(key), `It is always ${planned}`];
    if (setting.text() === planned) setting.unneeded(reason);
    else setting.unsupported(reason);
  };
  cilium
    .at("chart_version")
    .unsupported("The values are made for a newer chart. k3s.cilium.version pins one");
  cilium.at("helm_values_path").unsupported("That file was not read. Put its values in k3s.cilium.values");
  expect("encryption_type", "wireguard");
  expect("routing_mode", "tunnel");
  expect("k8s_service_host", "127.0.0.1");
  expect("k8s_service_port", "6444");
  copy("tunnel_protocol", "tunnelProtocol", (setting) => setting.text());
  copy("operator_replicas", "operator.replicas", (setting) => setting.number());
  copy("operator_memory_request", "operator.resources.requests.memory", (setting) => setting.text());
  copy("agent_memory_request", "resources.requests.memory", (setting) => setting.text());
  convertHubble(conversion, cilium);
  const egress = cni.at("cilium_egress_gateway");
  if (!egress.flag()) return egress.unneeded("It is off by default");
  draft.map(egress, [...VALUES, "egressGateway", "enabled"], true);
  draft.map(egress, [...VALUES, "bpf", "masquerade"], true);
}

export function convertCni(conversion: Conversion, chosen: string, { encryption }: Layout): void {
  const cni = conversion.root.at("networking", "cni");
  const withoutProxy = cni.at("flannel", "disable_kube_proxy");
  if (chosen === "flannel" && withoutProxy.flag()) withoutProxy.unsupported("With flannel, kube-proxy runs");
  withoutProxy.unneeded("kube-proxy runs unless Cilium replaces it");
  if (chosen === "cilium") {
    if (encryption) conversion.draft.map(encryption, ["k3s", "cilium", "encryption"], true);
    return convertCilium(conversion, cni);
  }
  encryption?.unsupported("Traffic between pods is not encrypted. On a private network, that takes Cilium");
  for (const key of ["cilium", "cilium_egress_gateway"]) cni.at(key).unneeded("The CNI is not Cilium");
}
