/** Files that the user puts on nodes. */
import path from "node:path/posix";
import type { Role } from "../nodes/pools";
import { type Path, type Problem, quote } from "../base/problems";
import type { FileSpec } from "../spec/schema";

/** Written by the steps, or k3s's own state. A file in config.yaml.d would also get past the plan's checks. */
const RESERVED = [
  "/etc/rancher/k3s/config.yaml",
  "/etc/rancher/k3s/config.yaml.d",
  "/etc/rancher/k3s/k3s.yaml",
  "/etc/rancher/node",
  "/etc/systemd/system/k3s.service",
  "/etc/systemd/system/k3s-agent.service",
  "/etc/wireguard",
  "/usr/local/bin/k3s",
  "/usr/local/lib/hetzner-k3s",
  "/var/lib/hetzner-k3s",
  "/var/lib/rancher/k3s/server/cred",
  "/var/lib/rancher/k3s/server/db",
  "/var/lib/rancher/k3s/server/tls",
  "/var/lib/rancher/k3s/server/token",
  "/dev",
  "/proc",
  "/sys",
];
const MOST_BYTES = 1_000_000;

export function checkFiles(files: Record<string, FileSpec>, base: Path): Problem[] {
  const problems = Object.keys(files).flatMap((name): Problem[] => {
    if (!/^\/[^\p{Cc}]*[^/\p{Cc}]$/u.test(name) || path.normalize(name) !== name) {
      return [
        {
          path: [...base, name],
          cause: `${quote(name)} is not the absolute path of a file`,
          remedy: 'Write it in full, as in "/etc/rancher/k3s/registries.yaml"',
        },
      ];
    }
    const clash = RESERVED.find(
      (reserved) => `${name}/`.startsWith(`${reserved}/`) || reserved.startsWith(`${name}/`),
    );
    const remedy = name.includes("config.yaml") ? "Use k3s.config" : "Choose another path";
    return clash === undefined
      ? []
      : [{ path: [...base, name], cause: `${clash} belongs to k3s or the system`, remedy }];
  });
  const bytes = Object.values(files).reduce(
    (sum, { content }) => sum + (typeof content === "string" ? Buffer.byteLength(content) : 0),
    0,
  );
  if (bytes <= MOST_BYTES) return problems;
  return [
    ...problems,
    {
      path: base,
      cause: `the files have ${bytes} bytes, and the limit is 1 MB`,
      remedy: "Have the nodes download large files, since Pulumi's state stores these once for each node",
    },
  ];
}

export function filesFor<File extends { role?: Role }>(
  role: Role,
  files: Record<string, File>,
): Record<string, File> {
  return Object.fromEntries(Object.entries(files).filter(([, file]) => (file.role ?? role) === role));
}
