/** What must stay as it is, for an upgrade of the package to replace and restart nothing. */
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import os from "node:os";
import path from "node:path";
import { isDeepStrictEqual } from "node:util";
import { JOIN } from "../../components/k3s/steps";
import { FIRST_CONTACT } from "../../components/cloud/steps";
import { isMapping, mapValues, sha256 } from "../../components/plan/base/values";
import { unwrap } from "../mocks";
import { callOf } from "../steps";

/** The inputs whose change replaces, renames or renumbers a resource, by the end of its type. */
const BINDING = {
  "index/server:Server": [
    "name",
    "serverType",
    "location",
    "image",
    "sshKeys",
    "placementGroupId",
    "networks",
    "publicNets",
  ],
  "index/primaryIp:PrimaryIp": ["name", "type", "location", "autoDelete"],
  "index/sshKey:SshKey": ["name", "publicKey"],
  "index/firewall:Firewall": ["name"],
  "index/placementGroup:PlacementGroup": ["name", "type"],
  "index/network:Network": ["name", "ipRange"],
  "index/networkSubnet:NetworkSubnet": ["networkId", "type", "networkZone", "ipRange", "vswitchId"],
  "index/networkRoute:NetworkRoute": ["networkId", "destination", "gateway"],
  "index/loadBalancer:LoadBalancer": ["name", "location", "networkZone"],
  "index/loadBalancerNetwork:LoadBalancerNetwork": ["loadBalancerId", "networkId", "subnetId", "ip"],
  "index/loadBalancerService:LoadBalancerService": ["loadBalancerId", "protocol", "listenPort"],
  "index/loadBalancerTarget:LoadBalancerTarget": [
    "loadBalancerId",
    "type",
    "labelSelector",
    "serverId",
    "ip",
  ],
  "index/randomBytes:RandomBytes": ["length", "keepers"],
  "index/randomId:RandomId": ["byteLength", "keepers"],
  "remote:Command": ["triggers"],
  "remote:CopyToRemote": ["triggers"],
  "local:Command": ["triggers"],
  "dynamic/hetzner-k3s:RobotMachine": ["serverNumber", "name", "role", "owner", "install", "ipv6"],
  "dynamic/hetzner-k3s:RobotFirewall": ["hostId"],
  "dynamic/hetzner-k3s:ForeignMachine": ["name", "owner"],
  "dynamic/hetzner-k3s:ForeignFirewall": ["hostId"],
  "dynamic/hetzner-k3s:RobotVSwitch": ["name", "vlan", "existingId"],
  "dynamic/hetzner-k3s:RobotVSwitchPort": ["vSwitchId", "serverNumber"],
  "providers:hcloud": [],
  "providers:kubernetes": ["clusterIdentifier"],
  "pulumi:StackReference": [],
  "helm.sh/v3:Release": ["name", "namespace", "chart"],
  "core/v1:Secret": ["metadata"],
  "core/v1:Namespace": ["metadata"],
  "core/v1:Service": [],
  "apps/v1:Deployment": [],
};

/** A step's settings whose change restarts k3s or the link under it. */
const RESTARTING = [
  ...["role", "version", "config", "networkUnit", "rebootGeneration", "restore"],
  ...["interface", "addresses", "cidrs", "port", "mtu", "address", "range", "gateway", "vlan", "subnet"],
];

function plain(wrapped) {
  const value = unwrap(wrapped);
  if (Array.isArray(value)) return value.map(plain);
  return isMapping(value) ? mapValues(value, plain) : value;
}

/** By the host's own script. It covers the tokens, and so how they are derived. */
function revisionOf(settings, input) {
  const script = `SETTINGS=$1/settings INPUT=$1/input
    declare -A SETTING=([version]=$2 [certificateGeneration]=$3)
    . components/k3s/stage.sh; read_revision; echo "$REVISION"`;
  const folder = mkdtempSync(path.join(os.tmpdir(), "revision-"));
  try {
    for (const [name, value] of Object.entries({ settings, input }))
      writeFileSync(path.join(folder, name), JSON.stringify(value));
    const words = ["bash", folder, settings.version, `${settings.certificateGeneration}`];
    return execFileSync("bash", ["--norc", "-euc", script, ...words], { encoding: "utf8" }).trim();
  } finally {
    rmSync(folder, { recursive: true });
  }
}

function describeStep(inputs) {
  const { step, settings, input } = callOf(inputs);
  return {
    settings: Object.fromEntries(Object.entries(settings).filter(([key]) => RESTARTING.includes(key))),
    ...(step === JOIN && { revision: revisionOf(settings, input) }),
    ...(step === FIRST_CONTACT && { derivedHostKey: sha256(inputs.connection.hostKey).slice(0, 16) }),
  };
}

/** By URN. An input that is absent is `null`, so that giving it a value is a change too. */
export function recordOf(resources) {
  const entries = resources.map(
    ({ urn, type, name, custom, provider, ignoreChanges = [], inputs: given }) => {
      if (!custom) return [urn, {}];
      const inputs = plain(given);
      const keys = BINDING[type.slice(type.indexOf(":") + 1)];
      if (keys === undefined) throw new Error(`Add the inputs that replace a ${type} to BINDING.`);
      const record = {
        provider: provider ? provider.split("::").slice(2, 4).join("::") : null,
        inputs: Object.fromEntries(keys.map((key) => [key, inputs[key] ?? null])),
        ignored: Object.fromEntries(ignoreChanges.map((key) => [key, true])),
        ...(name.endsWith("-passphrase") && {
          derivedSecret: sha256(JSON.stringify(inputs.stringData)).slice(0, 16),
        }),
        ...(type === "command:remote:Command" && describeStep(inputs)),
      };
      return [urn ?? `${type} ${name}`, record];
    },
  );
  return Object.fromEntries(entries.sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** Each recorded value that `current` lacks or has otherwise. What is new in `current` is no breach. */
export function breaches(recorded, current, at = []) {
  if (isMapping(recorded) && isMapping(current))
    return Object.keys(recorded).flatMap((key) => breaches(recorded[key], current[key], [...at, key]));
  if (isDeepStrictEqual(recorded, current)) return [];
  const now = current === undefined ? "gone" : JSON.stringify(current);
  return [`${at.join(" > ")}: was ${JSON.stringify(recorded)}, is ${now}`];
}
