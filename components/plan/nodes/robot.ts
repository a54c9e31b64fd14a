/** Robot servers: their names and addresses, and what can be refused before any is touched. */
import { IpFamily } from "../base/families";
import type { ClusterFacts } from "../k3s/config";
import { checkHostName, type Role } from "./pools";
import { formatPath, type Path, type Problem, quote } from "../base/problems";
import { addressAt, addressSequence, contains, prefixLength } from "../base/cidrs";
import type { InstallSpec, RobotMachineSpec } from "../spec/robot-schema";
import type { RobotServerSpec, Spec } from "../spec/schema";
import { sortedEntries } from "../base/values";

export interface PlannedRobot {
  /** Its key in the spec. */
  key: string;
  name: string;
  role: Role;
  path: Path;
  spec: RobotServerSpec;
  /** Its address among the nodes. */
  ipv4: string;
}

export function robotProviderId(serverNumber: number): string {
  return `hrobot://${serverNumber}`;
}

/** The CCM takes a second form too, which is syself's. */
export function isRobotProviderId(id: string | undefined): boolean {
  return /^(hrobot:\/\/|hcloud:\/\/bm-)/.test(id ?? "");
}

/** A server's identity is its number, so a renamed key changes neither its name nor its address. Neither derivation can ever change. */
export function planRobots(
  clusterName: string,
  servers: Spec["robot"]["servers"],
  cidr: string,
): PlannedRobot[] {
  return sortedEntries(servers).map(([key, spec]) => ({
    key,
    name: spec.nodeName ?? `${clusterName}-robot-${spec.serverNumber}`,
    role: spec.role,
    path: ["robot", "servers", key],
    spec,
    ipv4: spec.privateIp ?? addressSequence(cidr, `robot ${spec.serverNumber}`)(0),
  }));
}

const FEWEST_DRIVES: Record<string, number> = { "0": 2, "1": 2, "5": 3, "6": 4, "10": 4 };

const SMALLEST_MEGABYTES = new Map([
  ["/", 1500],
  ["/boot", 200],
  ["/boot/efi", 256],
]);

function megabytes(size: string): number {
  return size === "all" ? Infinity : parseInt(size) * 1024 ** "MGT".indexOf(size.slice(-1));
}

/** What installimage would refuse, but only once the server is in the rescue system. Each as a cause and a remedy. */
function layoutFaults(
  partitions: InstallSpec["partitions"],
  raidLevel: string | undefined,
): [string, string][] {
  const mounts = partitions.map(({ mount }) => mount);
  const boot = mounts.includes("/boot") ? "/boot" : "/";
  const esp = partitions.find(({ filesystem }) => filesystem === "esp");
  const small = partitions.find(({ mount, size }) => megabytes(size) < (SMALLEST_MEGABYTES.get(mount) ?? 0));
  // The first place may be needed for an EFI partition.
  const places = esp ? 3 : 2;
  const rules: [boolean, string, string][] = [
    [
      !mounts.includes("/") || new Set(mounts).size < mounts.length,
      `the mount points are ${quote(mounts)}`,
      'Include "/", and list each mount point only once',
    ],
    [
      partitions.slice(0, -1).some(({ size }) => size === "all"),
      'a partition of size "all" is not the last',
      "Move it to the end",
    ],
    [
      boot === "/" && ["0", "5", "6", "10"].includes(raidLevel ?? ""),
      `a server cannot boot from RAID ${raidLevel}`,
      'Add a partition for "/boot"',
    ],
    [
      mounts.indexOf(boot) >= places,
      `${boot} would not be a primary partition`,
      `Make it one of the first ${places}`,
    ],
    [
      small !== undefined,
      `${small?.mount} is too small`,
      `Give it at least ${SMALLEST_MEGABYTES.get(small?.mount ?? "")}M`,
    ],
    [
      esp !== undefined && (esp.mount !== "/boot/efi" || esp.size === "all"),
      "the EFI partition is misplaced",
      'Mount it at "/boot/efi", with a size of its own',
    ],
  ];
  return rules.filter(([broken]) => broken).map(([, cause, remedy]) => [cause, remedy]);
}

function checkInstall({ drives, raidLevel, partitions }: InstallSpec, path: Path): Problem[] {
  const problems: Problem[] = [];
  const add = (key: string, cause: string, remedy: string): void =>
    void problems.push({ path: [...path, key], cause, remedy });
  const fewest = FEWEST_DRIVES[raidLevel ?? ""] ?? 0;
  if (new Set(drives).size < drives.length) add("drives", "a drive is listed twice", "List each once");
  if (drives.length > 0 && drives.length < fewest)
    add(
      "drives",
      `RAID ${raidLevel} needs ${fewest} drives, and ${drives.length} are listed`,
      "List more, or choose another level",
    );
  if (raidLevel === "none" && drives.length !== 1)
    add(
      "drives",
      "without RAID, the system goes onto one drive",
      "List that one; the others are left as they are",
    );
  for (const [cause, remedy] of layoutFaults(partitions, raidLevel)) add("partitions", cause, remedy);
  return problems;
}

export function checkMachine({ ssh, install }: RobotMachineSpec, path: Path): Problem[] {
  if (install === undefined) {
    return (["privateKey", "hostKey"] as const)
      .filter((key) => ssh[key] === undefined)
      .map((key) => ({
        path: [...path, "ssh", key],
        cause: "this is required to adopt a running server",
        remedy: `Give ${key === "hostKey" ? "the line in its /etc/ssh/ssh_host_ed25519_key.pub" : "a key that logs in to it"}, or reinstall it with \`install\``,
      }));
  }
  const stock = ssh.user === "root" && ssh.port === 22 && ssh.hostKey === undefined;
  const problem = {
    path: [...path, "ssh"],
    cause: "after `install`, the server has the user root, SSH on port 22 and a new host key",
    remedy: "Leave out user, port and hostKey; or, to keep the system that runs there, leave out `install`",
  };
  return [...(stock ? [] : [problem]), ...checkInstall(install, [...path, "install"])];
}

export function checkRobots(robots: readonly PlannedRobot[], cidr: string): Problem[] {
  const reserved = [0, 1, 2 ** (32 - prefixLength(cidr)) - 1].map((offset) => addressAt(cidr, offset));
  return robots.flatMap(({ key, path, spec, name }, index) => {
    const problems = [...checkHostName(key, path), ...checkMachine(spec, path)];
    if (spec.nodeName !== undefined || name.length > 63)
      problems.push(...checkHostName(name, [...path, "nodeName"]));
    const twin = robots.slice(0, index).find((other) => other.spec.serverNumber === spec.serverNumber);
    if (twin)
      problems.push({
        path: [...path, "serverNumber"],
        cause: `${formatPath(twin.path)} has ${spec.serverNumber} too`,
        remedy: "List each server once",
      });
    if (
      spec.privateIp !== undefined &&
      (!contains(cidr, spec.privateIp) || reserved.includes(spec.privateIp))
    ) {
      problems.push({
        path: [...path, "privateIp"],
        cause: `${spec.privateIp} is not a usable host address in ${cidr}`,
        remedy: "Choose an address in that CIDR, or change the CIDR (for a vSwitch, network.vSwitch.cidr)",
      });
    }
    return problems;
  });
}

/** Which address of its /64 a server is known by: the one that it has, or the first, which the CCM takes for granted. */
export const RobotIpv6 = { Own: "own", First: "first" } as const;
export type RobotIpv6 = (typeof RobotIpv6)[keyof typeof RobotIpv6];

export function robotIpv6({ families, publicKubelet }: ClusterFacts): RobotIpv6 | undefined {
  if (!families.includes(IpFamily.Ipv6)) return undefined;
  return publicKubelet ? RobotIpv6.First : RobotIpv6.Own;
}

/** A server as Robot describes it. */
export interface AccountServer {
  server_number: number;
  server_name: string;
  server_ip: string | null;
  /** The start of its /64, without the prefix length. */
  server_ipv6_net?: string | null;
  product: string;
  dc: string;
  status: string;
}

/** Compares a server in the spec with the account's. */
export function checkInAccount(
  { serverNumber, install, ipv6 }: Pick<RobotMachineSpec, "serverNumber" | "install"> & { ipv6?: RobotIpv6 },
  account: readonly AccountServer[],
  path: Path,
): Problem[] {
  const server = account.find(({ server_number }) => server_number === serverNumber);
  const problem = (cause: string, remedy: string): Problem[] => [
    { path: [...path, "serverNumber"], cause, remedy },
  ];
  if (server === undefined)
    return problem(
      `the Robot account has no server ${serverNumber}`,
      "Check the number on Robot's page of servers, and whose credentials these are",
    );
  if (server.server_ip === null)
    return problem(`server ${serverNumber} has no IPv4 address`, "Order one for it in Robot");
  if (ipv6 && !server.server_ipv6_net)
    return problem(`server ${serverNumber} has no IPv6 subnet`, "Order one for it in Robot");
  if (server.status !== "ready")
    return problem(
      `server ${serverNumber} is still "${server.status}"`,
      "Wait until Hetzner has delivered it",
    );
  if (install === undefined || install.wipeDisksOf === server.server_ip) return [];
  return [
    {
      path: [...path, "install", "wipeDisksOf"],
      // The right address is left out, so that it is looked up and not pasted.
      cause: `${install.wipeDisksOf} is not the main address of server ${serverNumber} (${quote(server.server_name)}, ${server.product} in ${server.dc})`,
      remedy: "Check both the number and the address in Robot: the disks of that server would be wiped",
    },
  ];
}
