/** Address families. In a cluster, every list of addresses or CIDRs has one of each, in one order. */
import type { Path, Problem } from "./problems";

export const IpFamily = { Ipv4: "ipv4", Ipv6: "ipv6" } as const;
export type IpFamily = (typeof IpFamily)[keyof typeof IpFamily];

export const FAMILY_NAMES: Record<IpFamily, string> = { ipv4: "IPv4", ipv6: "IPv6" };

/** Of an address or a CIDR. */
export function familyOf(text: string): IpFamily {
  return text.includes(":") ? IpFamily.Ipv6 : IpFamily.Ipv4;
}

export function ofFamily(list: readonly string[], family: IpFamily): string | undefined {
  return list.find((text) => familyOf(text) === family);
}

/** Whether `list` has one address or CIDR for each of `families`, in their order. */
export function matchesFamilies(list: readonly string[], families: readonly IpFamily[]): boolean {
  return list.map(familyOf).join() === families.join();
}

export function describeFamilies(families: readonly IpFamily[]): string {
  return families.map((family) => `one ${FAMILY_NAMES[family]} address`).join(" and then ");
}

/** The address at which k3s's own ports answer on a node. */
export function loopbackOf([first]: readonly IpFamily[]): string {
  return first === IpFamily.Ipv6 ? "::1" : "127.0.0.1";
}

export function checkFamilies(families: readonly IpFamily[], path: Path): Problem[] {
  const remedy = "Use [ipv4], [ipv4, ipv6] or [ipv6, ipv4]";
  if (families.length === 0 || new Set(families).size < families.length)
    return [{ path, cause: "the list is empty or repeats a family", remedy }];
  if (families.includes(IpFamily.Ipv4)) return [];
  return [{ path, cause: "pods need IPv4 too: Hetzner's load balancers reach nodes only over IPv4", remedy }];
}

/** A faulty list is planned as the nearest valid one, so that other problems can be found too. */
export function usableFamilies(families: readonly IpFamily[]): IpFamily[] {
  return [...new Set([...families, IpFamily.Ipv4])];
}
