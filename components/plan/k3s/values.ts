/** Values of single k3s keys that k3s exits over, or runs with to no use. */
import { isIP } from "node:net";
import ipaddr from "ipaddr.js";
import { elements, type K3sConfig } from "./merge";
import { checkSchedule } from "./schedule";
import { contains } from "../base/cidrs";
import { Rejection } from "../base/fields";
import { portBounds } from "../base/ports";
import { quote } from "../base/problems";

/** `config` has all of the node's settings. */
interface Context {
  serviceCidrs: readonly string[];
  config: K3sConfig;
}
type Check = (text: string, context: Context) => Rejection | undefined;

function matching(expected: string, pattern: RegExp): Check {
  return (text) =>
    pattern.test(text)
      ? undefined
      : new Rejection(`${quote(text)} is not valid, and k3s would exit`, `Give ${expected}`);
}

function oneOf(...words: string[]): Check {
  return matching(`one of ${words.join(", ")}`, new RegExp(`^(${words.join("|")})$`));
}

const wholeNumber = matching("a whole number", /^-?\d+$/);
const duration = matching('a duration above zero, such as "5m"', /^(?=.*[1-9])(\d+(\.\d+)?(h|m|s|ms))+$/);

function checkPortRange(text: string): Rejection | undefined {
  const [first, last] = portBounds(text);
  return /^\d+-\d+$/.test(text) && first <= last && last <= 65_535
    ? undefined
    : new Rejection(`${quote(text)} is not a range of ports`, 'Write it as "30000-32767"');
}

/** Whether it is the range's own address, or the next one, which the API's Service has. */
function isReserved(cidr: string, address: string): boolean {
  const start = ipaddr.parseCIDR(cidr)[0].toByteArray();
  const bytes = ipaddr.parse(address).toByteArray();
  return [0, 1].some((offset) => bytes.join() === start.with(-1, (start.at(-1) ?? 0) + offset).join());
}

function checkClusterDns(text: string, { serviceCidrs, config }: Context): Rejection | undefined {
  const addresses = text.split(",").map((address) => address.trim());
  const malformed = addresses.find((address) => isIP(address) === 0);
  if (malformed !== undefined)
    return new Rejection(`${quote(malformed)} is not an IP address`, "Give an IP address");
  // Then only the kubelets get them, and they may be anywhere.
  if (elements("disable", config.disable).includes("coredns")) return undefined;
  const fault = (cause: string): Rejection =>
    new Rejection(
      `${cause}, so CoreDNS would get no Service and no name would resolve`,
      "Remove it, and k3s uses the tenth address of the service CIDR",
    );
  for (const address of addresses) {
    const cidr = serviceCidrs.find((one) => contains(one, address));
    if (cidr === undefined)
      return fault(`${address} is outside the service CIDR, ${serviceCidrs.join(" and ")}`);
    if (isReserved(cidr, address))
      return fault(
        `no Service can have the first address of ${cidr}, and the kubernetes Service has the second`,
      );
  }
  const repeated = new Set(addresses.map(isIP)).size < addresses.length;
  return repeated ? fault("a Service has only one address of each family") : undefined;
}

export const VALUE_CHECKS: ReadonlyMap<string, Check> = new Map(
  Object.entries({
    "cluster-dns": checkClusterDns,
    "egress-selector-mode": oneOf("agent", "cluster", "disabled", "pod"),
    "etcd-s3-retention": wholeNumber,
    "etcd-s3-timeout": duration,
    "etcd-snapshot-reconcile-interval": duration,
    "etcd-snapshot-retention": wholeNumber,
    "etcd-snapshot-schedule-cron": checkSchedule,
    "secrets-encryption-provider": oneOf("aescbc", "secretbox"),
    "service-node-port-range": checkPortRange,
  }),
);
