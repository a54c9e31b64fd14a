/** Turns a configuration of hetzner-k3s into a spec. It reads no file and prints nothing. */
import type { Mapping } from "../../plan/base/values";
import { convertAccess } from "./access";
import { convertAddOns } from "./add-ons";
import { convertArguments } from "./arguments";
import { convertAutoscaler } from "./autoscaler";
import { chooseCni, convertCni } from "./cni";
import { convertDatastore } from "./datastore";
import { type Conversion, Draft, type SecretToSet } from "./draft";
import { convertNetwork } from "./network";
import { convertPools } from "./pools";
import { convertRegistries } from "./registries";
import { secretDetector } from "./secrets";
import { type Reading, Setting, type Verdict } from "./setting";

export interface Converted {
  spec: Mapping;
  verdicts: Verdict[];
  secrets: SecretToSet[];
  /** If there are any, the rest is of no use. */
  faults: Reading["faults"];
}

/** Each release before 2.0 requires one of these. */
const LEGACY_KEYS = ["masters", "ssh_key_path", "public_ssh_key_path", "private_ssh_key_path"];

/** Returns the new cluster's name. Without one, it is named after its stack. */
function convertName({ root, draft }: Conversion, chosen: string | undefined): string | undefined {
  const old = root.at("cluster_name");
  if (chosen !== undefined) old.unneeded("--name takes its place");
  const name = chosen ?? old.text()?.concat("-2");
  const reason = "Two clusters in one Hetzner project need different names. --name gives another";
  draft.map(old, ["name"], name, reason);
  return name;
}

function convertOthers({ root, draft, legacy }: Conversion): void {
  const [protect, concurrency] = [root.at("protect_against_deletion"), root.at("k3s_upgrade_concurrency")];
  if (protect.given || !legacy) draft.carry(protect, ["protectControlPlanes"], protect.flag() ?? true);
  draft.map(concurrency, ["maintenance", "maxUnavailable"], concurrency.number());
  root.at("hetzner_token").secret("Set hcloud:token as a secret");
  root.at("config_format_version").unneeded("It only names the file's format");
  root.at("kubeconfig_path").unneeded("The kubeconfig is an output of the stack");
  root.at("include_instance_type_in_instance_name").unneeded("A node's name has its pool's, and no type");
  const system = root.at("snapshot_os");
  if (system.text() === "default") system.unneeded("That is the default");
  else system.unsupported("Nodes run Debian or Ubuntu");
}

/** A key can be a secret too, as after a slip in the YAML. */
function withoutSecrets<T extends Pick<Verdict, "path">>(entry: T, isSecret: Reading["isSecret"]): T {
  return { ...entry, path: entry.path.map((key) => (isSecret(String(key)) ? "***" : key)) };
}

export function convert(configuration: Mapping, name?: string): Converted {
  const isSecret = secretDetector(configuration);
  const faults: Reading["faults"] = [];
  const root = new Setting(configuration, [], { faults, isSecret });
  const legacy = !root.at("networking").given && LEGACY_KEYS.some((key) => root.at(key).given);
  const draft = new Draft();
  const conversion = { root, draft, legacy, isSecret };

  const clusterName = convertName(conversion, name);
  draft.map(root.at("k3s_version"), ["k3s", "version"], root.at("k3s_version").text());
  const pools = convertPools(conversion);
  const cni = chooseCni(conversion);
  convertCni(conversion, cni, convertNetwork(conversion, pools, cni === "flannel"));
  convertAccess(conversion);
  convertArguments(conversion);
  convertDatastore(conversion, clusterName ?? "new");
  convertAddOns(conversion, pools.location);
  convertAutoscaler(conversion, pools.autoscaled);
  convertRegistries(conversion);
  convertOthers(conversion);
  return {
    spec: draft.spec,
    verdicts: root.verdicts().map((verdict) => withoutSecrets(verdict, isSecret)),
    secrets: draft.secrets,
    faults: faults.map((fault) => withoutSecrets(fault, isSecret)),
  };
}
