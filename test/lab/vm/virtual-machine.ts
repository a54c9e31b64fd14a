import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, openSync, writeFileSync } from "node:fs";
import { truncate } from "node:fs/promises";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Suite } from "../machine/install";
import { eventually, type Result, run } from "../run";
import {
  CONSOLE_ENV,
  CONSOLE_SHELL,
  type Disk,
  Host,
  type HostOrder,
  INSTALLIMAGE,
  type LabPaths,
  type PrivateLink,
} from "../world/host";
import { ip } from "../world/ip";
import { type Network } from "../world/network";
import { publicInterface } from "./public-interface";
import { QemuSocket } from "./qemu-socket";
import { VlanPort } from "./vlan-port";

const BOOT_SECONDS = 600;
const DRIVES = ["nvme0", "nvme1"];
const DRIVE_BYTES = 2 ** 30;

interface ExecStatus {
  exited: boolean;
  exitcode?: number;
  "out-data"?: string;
  "err-data"?: string;
}

let machines = 0;

/** A host under QEMU, on Debian's own kernel. The processor is emulated, so it needs no KVM. */
export class VirtualMachine extends Host {
  private qemu?: ChildProcess;
  private port = new VlanPort();
  private readonly mac = `52:54:00:00:00:${(++machines).toString(16).padStart(2, "0")}`;
  private readonly monitor = new QemuSocket(this.file("monitor"), "qmp_capabilities");
  private readonly agent = new QemuSocket(this.file("agent"));

  /** `images` are folders that vm-image.sh has made. */
  constructor(
    paths: LabPaths,
    network: Network,
    order: HostOrder,
    private readonly images: Record<Suite, string>,
  ) {
    super(paths, network, order);
    this.write(...publicInterface(order.suite, order.attachment), 0o600);
    if (order.rescues) this.addTool("installimage-vm.sh", INSTALLIMAGE);
  }

  get running(): boolean {
    return this.qemu !== undefined;
  }

  private file(name: string): string {
    return path.join(this.folder, name);
  }

  /** Returns QEMU's options, as the other `...Options` do. */
  private async systemOptions(image: string): Promise<string[]> {
    const disk = this.file("disk");
    if (!existsSync(disk)) await run(["qemu-img", "create", "-f", "qcow2", "-F", "raw", "-b", image, disk]);
    return ["-drive", `file=${disk},if=virtio,cache=unsafe`, "-device", "virtio-scsi-pci"];
  }

  /** As in Hetzner's, the root is a read-only image under a layer in memory, and is none of the drives. */
  private async rescueOptions(image: string, { folder }: Host): Promise<string[]> {
    const options = ["-drive", `file=${image},format=raw,if=none,id=root,readonly=on`];
    options.push("-device", "virtio-scsi-pci", "-device", "scsi-hd,drive=root,removable=on");
    for (const drive of DRIVES) {
      const file = path.join(folder, drive);
      writeFileSync(file, "", { flag: "a" });
      await truncate(file, DRIVE_BYTES);
      options.push("-drive", `file=${file},format=raw,if=none,id=${drive},cache=unsafe`);
      options.push("-device", `nvme,drive=${drive},serial=${drive}`);
    }
    return options;
  }

  /** One cable carries both the public traffic, to the router, and the tagged frames of vSwitches. */
  private async networkOptions(): Promise<string[]> {
    await this.network.attachTap(this.attachment);
    this.port = new VlanPort();
    await this.port.listen(this.file("vlans"));
    const backends = [
      `tap,id=public,ifname=${this.attachment.name},script=no,downscript=no`,
      `stream,id=vlans,server=off,addr.type=unix,addr.path=${this.file("vlans")}`,
      ...["public", "vlans"].map((name) => `hubport,id=to-${name},hubid=0,netdev=${name}`),
      "hubport,id=cable,hubid=0",
    ];
    return [
      ...backends.flatMap((backend) => ["-netdev", backend]),
      ...["-device", `virtio-net-pci,netdev=cable,mac=${this.mac},romfile=`],
    ];
  }

  async powerOn(): Promise<void> {
    if (this.qemu) return;
    const image = (name: string): string => path.join(this.images[this.suite], name);
    await run(["tar", "--create", "--file", this.file("seed"), "--directory", this.changes, "."]);
    const kernel = "root=LABEL=lab-root init=/lab-init console=ttyS0 net.ifnames=0 panic=-1 mitigations=off";
    const options = [
      ...["-nodefaults", "-display", "none", "-serial", "stdio", "-accel", "tcg", "-m", "1024"],
      ...["-kernel", image("kernel"), "-initrd", image("initrd")],
      ...["-append", this.rescues ? `${kernel} lab_rescue` : kernel],
      ...["-fw_cfg", `name=opt/lab/seed,file=${this.file("seed")}`, "-device", "virtio-rng-pci"],
      ...["-qmp", `unix:${this.file("monitor")},server=on,wait=off`],
      ...["-chardev", `socket,id=agent,path=${this.file("agent")},server=on,wait=off`],
      ...["-device", "virtio-serial", "-device", "virtserialport,chardev=agent,name=org.qemu.guest_agent.0"],
      ...(await (this.rescues
        ? this.rescueOptions(image("disk"), this.rescues)
        : this.systemOptions(image("disk")))),
      ...(await this.networkOptions()),
    ];
    const log = openSync(this.file("console.log"), "a");
    this.qemu = spawn("qemu-system-x86_64", options, { stdio: ["ignore", log, log] });
    await this.booted();
    await this.plugIn();
    await this.plugVolumes();
  }

  private async booted(): Promise<void> {
    const ping = (): Promise<object> => this.agent.call("guest-ping", {}, 3000);
    await eventually(`${this.attachment.name} to boot`, ping, BOOT_SECONDS);
  }

  async powerOff(): Promise<void> {
    if (!this.qemu) return;
    const ended = once(this.qemu, "exit");
    if (this.qemu.kill("SIGKILL")) await ended;
    this.qemu = undefined;
    await ip([`link delete ${this.attachment.name}`]);
  }

  async exec(script: string, input = ""): Promise<Result> {
    // A command that was sent during a reboot would run whenever the agent is back.
    await this.booted();
    const { pid } = await this.agent.call<{ pid: number }>("guest-exec", {
      path: "/bin/bash",
      arg: [...CONSOLE_SHELL, script],
      env: Object.entries(CONSOLE_ENV).map((pair) => pair.join("=")),
      "input-data": Buffer.from(input).toString("base64"),
      "capture-output": true,
    });
    for (;;) {
      const status = await this.agent.call<ExecStatus>("guest-exec-status", { pid });
      if (status.exited) {
        const [stdout = "", stderr = ""] = [status["out-data"], status["err-data"]].map((data) =>
          Buffer.from(data ?? "", "base64").toString(),
        );
        return { status: status.exitcode ?? -1, stdout, output: stdout + stderr };
      }
      await sleep(200);
    }
  }

  /** The guest names it. */
  async addLink({ link, mac, mtu }: PrivateLink): Promise<void> {
    await this.monitor.call("netdev_add", {
      type: "tap",
      id: link,
      ifname: link,
      script: "no",
      downscript: "no",
    });
    await ip([`link set ${link} mtu ${mtu}`]);
    await this.monitor.call("device_add", { driver: "virtio-net-pci", netdev: link, mac, romfile: "" });
  }

  /** udev names it after these, as at Hetzner. */
  protected async plugDisk(id: number, filename: string): Promise<void> {
    const name = `volume${id}`;
    const file = { driver: "file", filename, cache: { "no-flush": true } };
    await this.monitor.call("blockdev-add", { driver: "raw", "node-name": name, discard: "unmap", file });
    const identity = { vendor: "HC", product: "Volume", serial: `${id}` };
    await this.monitor.call("device_add", { driver: "scsi-hd", id: name, drive: name, ...identity });
  }

  protected async unplugDisk(id: number): Promise<void> {
    await this.monitor.call("device_del", { id: `volume${id}` });
    await eventually("QEMU to let go of the disk", () =>
      this.monitor.call("blockdev-del", { "node-name": `volume${id}` }),
    );
  }

  protected async growDisk({ id, size }: Disk): Promise<void> {
    await this.monitor.call("block_resize", { "node-name": `volume${id}`, size: size * 2 ** 30 });
  }

  /** It reaches the other virtual machines there, and no container or Network. */
  joinVlan(vlan: number, bridge: string, mtu: number): Promise<void> {
    return Promise.resolve(void this.port.switches.set(vlan, { bridge, mtu }));
  }

  leaveVlan(vlan: number): Promise<void> {
    return Promise.resolve(void this.port.switches.delete(vlan));
  }
}
