/** The Hetzner volumes that each node of a pool gets. */
import path from "node:path/posix";
import { type Path, type Problem, quote } from "../base/problems";
import { checkHostName, type Pool } from "./pools";

/** Hetzner attaches no more to one server. */
const MOST_VOLUMES = 16;

/** No volume is mounted at, above or below these. One outlives its server, and k3s's data must not. */
const RESERVED = [
  ..."bin boot dev etc lib lib64 proc root run sbin sys tmp usr var/run".split(" "),
  ..."apt cloud dpkg hetzner-k3s kubelet systemd rancher/k3s/agent rancher/k3s/data rancher/k3s/server"
    .split(" ")
    .map((folder) => `var/lib/${folder}`),
].map((folder) => `/${folder}`);

function overlap(one: string, other: string): boolean {
  return `${one}/`.startsWith(`${other}/`) || `${other}/`.startsWith(`${one}/`);
}

function checkMountPath(mountPath: string, others: readonly string[], at: Path): Problem[] {
  const problem = (cause: string, remedy: string): Problem[] => [{ path: at, cause, remedy }];
  if (!/^(\/[\w.@+-]+)+$/.test(mountPath) || path.normalize(mountPath) !== mountPath)
    return problem(
      `${quote(mountPath)} is not a plain absolute path`,
      'Use letters, digits, "-", "_" and ".", as in "/var/lib/longhorn"',
    );
  const reserved = RESERVED.find((folder) => overlap(folder, mountPath));
  if (reserved) return problem(`${reserved} belongs to k3s or the system`, "Choose another path");
  const clash = others.find((other) => overlap(other, mountPath));
  return clash
    ? problem(`another volume is mounted at ${clash}`, "Choose paths that do not hold each other")
    : [];
}

export function checkVolumes({ spec, path: base }: Pool): Problem[] {
  const volumes = Object.entries(spec.volumes);
  const at = [...base, "volumes"];
  if (volumes.length > 0 && spec.autoscale) {
    const cause = "the autoscaler creates this pool's servers, and gives them no volumes";
    return [{ path: at, cause, remedy: "Use count, or csi and PersistentVolumeClaims" }];
  }
  if (volumes.length > MOST_VOLUMES) {
    const cause = `there are ${volumes.length}, and Hetzner attaches at most ${MOST_VOLUMES} to a server`;
    return [{ path: at, cause, remedy: "Use fewer, larger ones" }];
  }
  const paths = volumes.map(([, { mountPath }]) => mountPath);
  return volumes.flatMap(([name, { mountPath }], index) => [
    ...checkHostName(name, [...at, name]),
    ...checkMountPath(mountPath, paths.slice(0, index), [...at, name, "mountPath"]),
  ]);
}

/** At Hetzner, where a name has at most 64 characters. `suffix` is random, since a retained volume keeps its name when its node's comes back. */
export function volumeName(node: string, name: string, suffix: string): string {
  return `${`${node}-${name}`.slice(0, 63 - suffix.length)}-${suffix}`;
}
