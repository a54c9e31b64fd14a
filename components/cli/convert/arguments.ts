/** The flags of Kubernetes's components. */
import { parseArgument } from "../../plan/k3s/merge";
import type { Conversion } from "./draft";
import { isSecretArgument } from "./secrets";
import type { Setting } from "./setting";

const TARGETS = {
  kube_api_server_args: ["controlPlaneConfig", "kube-apiserver-arg"],
  kube_scheduler_args: ["controlPlaneConfig", "kube-scheduler-arg"],
  kube_controller_manager_args: ["controlPlaneConfig", "kube-controller-manager-arg"],
  kubelet_args: ["config", "kubelet-arg"],
  kube_proxy_args: ["config", "kube-proxy-arg"],
};

export interface Flag {
  from: Setting;
  flag: string;
  value: string;
  secret: boolean;
}

export function flagsIn({ isSecret }: Conversion, list: Setting): Flag[] {
  return list.items().map((from) => {
    const text = from.rawText() ?? "";
    const { flag, value } = parseArgument(text);
    return { from, flag, value, secret: isSecret(text) || isSecretArgument(flag, value) };
  });
}

export function convertArguments(conversion: Conversion): void {
  const { root, draft } = conversion;
  for (const [key, target] of Object.entries(TARGETS)) {
    const path = ["k3s", ...target];
    const flags = flagsIn(conversion, root.at(key));
    const plain = flags.filter(({ secret }) => !secret);
    for (const { from, value } of plain)
      from.mapped(path, value.startsWith("/") ? "If this names a file, put that in k3s.files" : undefined);
    const texts = plain.map(({ from }) => from.rawText()?.replace(/^-+/, ""));
    if (texts.length > 0) draft.set(path, texts);
    // Pulumi appends to a list at the index after its last.
    for (const [index, { from }] of flags.filter(({ secret }) => secret).entries()) {
      const place = [...path, plain.length + index];
      const how = draft.askFor(place, `that element of ${key}, as flag=value`);
      from.secret(`It could hold a secret. ${how}, though \`plan\` cannot read the stack's file after that`);
    }
  }
  const cloud = root.at("kube_cloud_controller_manager_args");
  if (cloud.items().length > 0)
    cloud.unneeded("hetzner-k3s turns that controller off. Flags of Hetzner's CCM go in ccm.values.args");
}
