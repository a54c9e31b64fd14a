import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdirSync, openSync, rmSync } from "node:fs";
import path from "node:path";
import { attempt, eventually, type Result, run, stdoutOf } from "../run";
import { CONSOLE_ENV, CONSOLE_SHELL, type Disk, Host, INSTALLIMAGE, type PrivateLink } from "./host";
import { ip } from "./ip";
import { PRIVATE } from "./network";

const REBOOT = 133;
const BY_ID = "/dev/disk/by-id/scsi-0HC_Volume_";

let ports = 0;

/** A host under systemd-nspawn, on this machine's kernel. */
export class Container extends Host {
  private container?: ChildProcess;
  /** By volume. Each loop device is held open, and goes when this process and the host have both let go of it. */
  private readonly loops = new Map<number, { device: string; descriptor: number }>();

  get running(): boolean {
    return this.container !== undefined;
  }

  private get namespace(): string {
    return this.network.namespaceOf(this.attachment.name);
  }

  /** There are no block devices: the server's disk is a folder. Returns options for systemd-nspawn. */
  private equipRescue({ folder }: Host): string[] {
    this.addTool("installimage.sh", INSTALLIMAGE);
    for (const tool of ["lsblk", "mount"]) this.addTool(`${tool}.sh`, `usr/local/bin/${tool}`);
    rmSync(path.join(folder, "work"), { recursive: true, force: true });
    const images = Object.entries(this.paths.images);
    return [
      `--bind=${folder}:/disk`,
      ...images.map(([suite, image]) => `--bind-ro=${image}:/opt/lab/${suite}`),
    ];
  }

  async powerOn(): Promise<void> {
    if (this.container) return;
    const options = this.rescues ? this.equipRescue(this.rescues) : [];
    const { name } = this.attachment;
    const [root = "", work = ""] = ["root", "work"].map((part) => path.join(this.folder, part));
    rmSync(work, { recursive: true, force: true });
    for (const part of [root, work]) mkdirSync(part, { recursive: true });
    await run([
      "mount",
      "-t",
      "overlay",
      "overlay",
      "-o",
      `lowerdir=${this.paths.images[this.suite]},upperdir=${this.changes},workdir=${work},volatile`,
      root,
    ]);
    await this.network.attach(this.attachment);
    await this.network.addStrayInterface(name);
    const log = openSync(path.join(this.folder, "console.log"), "a");
    const { folder, source, tools } = this.paths;
    this.container = spawn(
      "bash",
      [path.join(source, "world/boot.sh"), folder, this.folder, name, tools, process.execPath, ...options],
      { stdio: ["ignore", log, log] },
    );
    // systemd-nspawn leaves a reboot to whoever started it.
    this.container.on(
      "exit",
      (status) => void (status === REBOOT && this.release().then(() => this.powerOn())),
    );
    await eventually(`${name} to boot`, () => this.init(), 30);
    await this.plugIn();
    await this.plugVolumes();
  }

  async powerOff(): Promise<void> {
    if (!this.container) return;
    const ended = once(this.container, "exit");
    process.kill(await this.init(), "SIGKILL");
    await ended;
    await this.release();
  }

  private async release(): Promise<void> {
    this.container = undefined;
    for (const id of [...this.loops.keys()]) this.closeLoop(id);
    await this.network.detach(this.attachment.name);
    await run(["umount", "--lazy", path.join(this.folder, "root")]);
  }

  async exec(script: string, input?: string): Promise<Result> {
    const enter = ["nsenter", "--target", `${await this.init()}`, "--all"];
    return attempt([...enter, "bash", ...CONSOLE_SHELL, script], { input, env: CONSOLE_ENV });
  }

  async addLink({ link, name, mac, mtu }: PrivateLink): Promise<void> {
    const peer = `peer name ${name} address ${mac} mtu ${mtu} netns ${this.namespace}`;
    await ip([`link add ${link} mtu ${mtu} type veth ${peer}`]);
  }

  /** This kernel may have no 802.1Q, so a port is a veth under the VLAN's usual name. Like a new VLAN, it is down and has its parent's MTU. */
  async joinVlan(vlan: number, bridge: string, mtu: number): Promise<void> {
    const link = `${PRIVATE}port${++ports}`;
    await ip([
      `link add ${link} mtu ${mtu} type veth peer name eth0.${vlan} mtu 1500 netns ${this.namespace}`,
      `link set ${link} master ${bridge} up`,
    ]);
  }

  async leaveVlan(vlan: number): Promise<void> {
    await attempt(["nsenter", `--net=${this.namespace}`, "ip", "link", "delete", `eth0.${vlan}`]);
  }

  /** There is no udev, so the names that it would make are made here. */
  protected async plugDisk(id: number, file: string): Promise<void> {
    const device = (await run(["losetup", "--find", "--show", file])).trim();
    this.loops.set(id, { device, descriptor: openSync(device, "r") });
    await run(["losetup", "--detach", device]);
    const number = (await run(["mountpoint", "--devno", device])).trim().replace(":", " ");
    const script = `rm -f ${device}; mknod ${device} b ${number}; mkdir -p /dev/disk/by-id; ln -sf ${device} ${BY_ID}${id}`;
    stdoutOf(await this.exec(script), script);
  }

  private closeLoop(id: number): void {
    const loop = this.loops.get(id);
    if (loop) closeSync(loop.descriptor);
    this.loops.delete(id);
  }

  protected async unplugDisk(id: number): Promise<void> {
    await this.exec(`rm -f ${BY_ID}${id} ${this.loops.get(id)?.device}`);
    this.closeLoop(id);
  }

  protected async growDisk({ id }: Disk): Promise<void> {
    await run(["losetup", "--set-capacity", this.loops.get(id)?.device ?? ""]);
  }

  private async init(): Promise<number> {
    return Number(await run(["pgrep", "--parent", `${this.container?.pid}`, "--exact", "systemd"]));
  }
}
