import { mkdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import path from "node:path";
import { RESOLVERS } from "../addresses";
import type { Installed, Suite } from "../machine/install";
import type { Result } from "../run";
import type { Attachment, Network } from "./network";

/** What the process that starts the lab has prepared. */
export interface LabPaths extends Installed {
  folder: string;
  /** test/lab in the checkout. */
  source: string;
}

export interface HostOrder {
  attachment: Attachment;
  suite: Suite;
  /** It is a rescue system, and sees the drives of this one. */
  rescues?: Host;
}

export type MakeHost = (order: HostOrder) => Host;

/** An interface in a Network. */
export interface PrivateLink {
  /** Its other end, at the lab's router. */
  link: string;
  name: string;
  mac: string;
  mtu: number;
}

export interface Disk {
  id: number;
  /** In GiB. */
  size: number;
}

/** A booted Debian on a disk of its own. A power cut loses its interfaces, routes and rules, and keeps the disk. */
export abstract class Host {
  /** Makes further interfaces, after each boot. */
  plugIn: () => Promise<void> = () => Promise.resolve();
  readonly attachment: Attachment;
  readonly folder: string;
  protected readonly rescues?: Host;
  private readonly volumes = new Map<number, Disk>();

  constructor(
    protected readonly paths: LabPaths,
    protected readonly network: Network,
    { attachment, suite, rescues }: HostOrder,
  ) {
    this.attachment = attachment;
    this.rescues = rescues;
    this.folder = path.join(paths.folder, "hosts", `${attachment.name}${rescues ? "-rescue" : ""}`);
    // More than the kubelet keeps, and led by ones that no pod of an IPv4 cluster can reach.
    const resolvers = ["2001:db8:53::1", "2001:db8:53::2", ...RESOLVERS];
    // A Network's DHCP names none.
    const known = attachment.uplink === "none" ? [] : resolvers;
    this.write("etc/resolv.conf", known.map((address) => `nameserver ${address}\n`).join(""));
    writeFileSync(path.join(this.folder, "suite"), suite);
  }

  abstract get running(): boolean;
  abstract powerOn(): Promise<void>;
  abstract powerOff(): Promise<void>;
  /** Runs a script as root, as if typed at the console. */
  abstract exec(script: string, input?: string): Promise<Result>;
  abstract addLink(link: PrivateLink): Promise<void>;
  /** `bridge` is the vSwitch, at the lab's router. */
  abstract joinVlan(vlan: number, bridge: string, mtu: number): Promise<void>;
  abstract leaveVlan(vlan: number): Promise<void>;

  protected abstract plugDisk(id: number, file: string): Promise<void>;
  protected abstract unplugDisk(id: number): Promise<void>;
  protected abstract growDisk(disk: Disk): Promise<void>;

  /** It outlasts the host. */
  private fileOf({ id, size }: Disk): string {
    const file = path.join(this.paths.folder, `volume-${id}`);
    writeFileSync(file, "", { flag: "a" });
    truncateSync(file, size * 2 ** 30);
    return file;
  }

  protected async plugVolumes(): Promise<void> {
    for (const disk of this.volumes.values()) await this.plugDisk(disk.id, this.fileOf(disk));
  }

  async attachVolume(disk: Disk): Promise<void> {
    this.volumes.set(disk.id, disk);
    if (this.running) await this.plugDisk(disk.id, this.fileOf(disk));
  }

  async detachVolume(id: number): Promise<void> {
    if (this.volumes.delete(id) && this.running) await this.unplugDisk(id);
  }

  async resizeVolume(disk: Disk): Promise<void> {
    this.fileOf(disk);
    if (this.running) await this.growDisk(disk);
  }

  /** An install may have changed it. */
  protected get suite(): Suite {
    return readFileSync(path.join(this.folder, "suite"), "utf8").trim() as Suite;
  }

  /** What was written to the disk: all of it for a container, and for a virtual machine what `write` wrote. */
  get changes(): string {
    return path.join(this.folder, "changes");
  }

  /** Puts a file on the disk, before the first boot. */
  write(name: string, content: string, mode = 0o644): void {
    const file = path.join(this.changes, name);
    mkdirSync(path.dirname(file), { recursive: true });
    writeFileSync(file, content, { mode });
  }

  /** Puts one of the scripts in robot/ on the disk. */
  protected addTool(script: string, name: string): void {
    this.write(name, readFileSync(path.join(this.paths.source, "robot", script), "utf8"), 0o755);
  }

  async remove(): Promise<void> {
    await this.powerOff();
    rmSync(this.folder, { recursive: true, force: true });
  }
}

export const INSTALLIMAGE = "root/.oldroot/nfs/install/installimage";
export const CONSOLE_ENV = { PATH: "/usr/local/bin:/usr/sbin:/usr/bin", HOME: "/root" };
export const CONSOLE_SHELL = ["--norc", "-euo", "pipefail", "-c"];
