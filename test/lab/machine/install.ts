/** Installs what the lab is made of, once per machine. */
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import os from "node:os";
import path from "node:path";
import { run } from "../run";
import { installPrograms, type Progress } from "./apt";
import { findOnPath } from "./requirements";

/** By the program that each provides. */
const DEBIAN_PACKAGES = {
  mmdebstrap: "mmdebstrap",
  "systemd-nspawn": "systemd-container",
  nft: "nftables",
  ip: "iproute2",
  tcpdump: "tcpdump",
  pgrep: "procps",
  hcloud: "hcloud-cli",
  ssh: "openssh-client",
  openssl: "openssl",
  nmap: "nmap",
  debugfs: "e2fsprogs",
  "wg-quick": "wireguard-tools",
  // Debian 12 calls the program wireguard.
  ...(findOnPath("wireguard") === undefined && { "wireguard-go": "wireguard-go" }),
};

export const KUBERNETES_VERSION = "1.34.3";
const CONDA_PACKAGES = [
  "pulumi-core=3.125.0",
  `kubernetes-server=${KUBERNETES_VERSION}`,
  `kubernetes-client=${KUBERNETES_VERSION}`,
  "kubernetes-helm=4.2.0",
  "etcd=3.4.16",
  "cni-plugins=1.3.0",
  "seaweedfs=4.18",
  "actionlint=1.7.12",
];

const TRAEFIK = "traefik=3.7.1";

const CACHE = path.join(
  process.env.XDG_CACHE_HOME ?? path.join(os.homedir(), ".cache"),
  "pulumi-hetzner-k3s",
);

/** Debian 12 and 13. */
export type Suite = "bookworm" | "trixie";

export interface Installed {
  /** The prefix that holds Kubernetes, etcd, Helm, Pulumi, SeaweedFS and actionlint. */
  tools: string;
  /** The root file systems that containers start from. */
  images: Record<Suite, string>;
}

/** A folder in the cache, made by `command` unless an earlier run of the same recipe finished. */
async function cached(
  name: string,
  recipe: string,
  command: string[],
  progress: () => void,
): Promise<string> {
  const folder = path.join(
    CACHE,
    `${name}-${createHash("sha256").update(recipe).digest("hex").slice(0, 10)}`,
  );
  if (existsSync(`${folder}.done`)) return folder;
  progress();
  mkdirSync(CACHE, { recursive: true });
  const once = 'test -e "$0.done" || { rm -rf --one-file-system "$0" && "$@" "$0" && touch "$0.done"; }';
  await run(["flock", `${folder}.lock`, "sh", "-c", once, folder, ...command]);
  return folder;
}

function conda(packages: readonly string[]): string[] {
  return [
    "micromamba",
    "create",
    "--yes",
    "--quiet",
    "--override-channels",
    "--channel",
    "conda-forge",
    ...packages,
    "--prefix",
  ];
}

/** Returns the program's path. */
export async function installTraefik(): Promise<string> {
  return path.join(await cached("traefik", TRAEFIK, conda([TRAEFIK]), () => undefined), "bin/traefik");
}

/** Runs one of this folder's scripts for each suite. */
async function buildImages(name: string, progress: Progress): Promise<Record<Suite, string>> {
  const [script = "", base = ""] = [name, "debian"].map((file) => path.join(__dirname, `${file}.sh`));
  const recipe = readFileSync(script, "utf8") + readFileSync(base, "utf8");
  const build = (suite: Suite): Promise<string> =>
    cached(`${name}-${suite}`, recipe, ["bash", script, suite], () =>
      progress(`Building the hosts' image of Debian ${suite} (a minute or two, once)`),
    );
  const [bookworm, trixie] = await Promise.all([build("bookworm"), build("trixie")]);
  return { bookworm, trixie };
}

export async function install(progress: Progress): Promise<Installed> {
  await installPrograms(DEBIAN_PACKAGES, progress, ["debian-archive-keyring"]);
  const [tools, images] = await Promise.all([
    cached("tools", CONDA_PACKAGES.join(), conda(CONDA_PACKAGES), () =>
      progress("Installing Kubernetes, etcd, Helm, Pulumi and SeaweedFS"),
    ),
    buildImages("image", progress),
  ]);
  return { tools, images };
}

/** QEMU, and a folder for each suite with its kernel, initrd and disk. */
export async function installVmImages(progress: Progress): Promise<Record<Suite, string>> {
  const programs = {
    "qemu-system-x86_64": "qemu-system-x86",
    "qemu-img": "qemu-utils",
    "mkfs.ext4": "e2fsprogs",
  };
  await installPrograms(programs, progress);
  return buildImages("vm-image", progress);
}
