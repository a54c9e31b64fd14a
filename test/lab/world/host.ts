import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, openSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { RESOLVERS } from "../addresses";
import { attempt, eventually, type Result, run } from "../run";
import type { Attachment, Network } from "./network";

/** What the process that starts the lab has prepared. */
export interface LabPaths {
  folder: string;
  /** test/lab in the checkout. */
  source: string;
  tools: string;
  image: string;
}

export interface Seed {
  hostname: string;
  publicKeys: string[];
  userData: string;
}

/** A booted Debian on a disk of its own. A power cut loses its interfaces, routes and rules, and keeps the disk. */
export class Host {
  private readonly folder: string;
  private container?: ChildProcess;

  constructor(
    private readonly paths: LabPaths,
    private readonly network: Network,
    private readonly attachment: Attachment,
  ) {
    this.folder = path.join(paths.folder, "hosts", attachment.name);
  }

  get running(): boolean {
    return this.container !== undefined;
  }

  /** Everything that was ever written to the disk. */
  get changes(): string {
    return path.join(this.folder, "changes");
  }

  async install({ hostname, publicKeys, userData }: Seed): Promise<void> {
    const [root = "", work = ""] = ["root", "work", "changes"].map((name) => {
      mkdirSync(path.join(this.folder, name), { recursive: true });
      return path.join(this.folder, name);
    });
    await run([
      "mount",
      "-t",
      "overlay",
      "overlay",
      "-o",
      `lowerdir=${this.paths.image},upperdir=${this.changes},workdir=${work},volatile`,
      root,
    ]);
    const seed = path.join(root, "var/lib/cloud/seed/nocloud");
    mkdirSync(seed, { recursive: true });
    writeFileSync(
      path.join(seed, "meta-data"),
      JSON.stringify({
        "instance-id": this.attachment.name,
        "local-hostname": hostname,
        "public-keys": publicKeys,
      }),
    );
    writeFileSync(path.join(seed, "user-data"), userData);
    // More than the kubelet keeps, and led by ones that no pod of an IPv4 cluster can reach.
    const resolvers = ["2001:db8:53::1", "2001:db8:53::2", ...RESOLVERS];
    writeFileSync(
      path.join(root, "etc/resolv.conf"),
      resolvers.map((address) => `nameserver ${address}\n`).join(""),
    );
  }

  async powerOn(): Promise<void> {
    if (this.container) return;
    const { name } = this.attachment;
    await this.network.attach(this.attachment);
    await this.network.addStrayInterface(name);
    const log = openSync(path.join(this.folder, "console.log"), "a");
    const { folder, source, tools } = this.paths;
    this.container = spawn(
      "bash",
      [path.join(source, "world/boot.sh"), folder, this.folder, name, tools, process.execPath],
      { stdio: ["ignore", log, log] },
    );
    await eventually(`${name} to boot`, () => this.init(), 30);
  }

  async powerOff(): Promise<void> {
    if (!this.container) return;
    const ended = once(this.container, "exit");
    process.kill(await this.init(), "SIGKILL");
    await ended;
    this.container = undefined;
    await this.network.detach(this.attachment.name);
  }

  async remove(): Promise<void> {
    await this.powerOff();
    await run(["umount", "--lazy", path.join(this.folder, "root")]);
    rmSync(this.folder, { recursive: true, force: true });
  }

  /** Runs a script as root, as if typed at the console. */
  async exec(script: string, input?: string): Promise<Result> {
    const env = { PATH: "/usr/local/bin:/usr/sbin:/usr/bin", HOME: "/root" };
    return attempt(
      [
        "nsenter",
        "--target",
        `${await this.init()}`,
        "--all",
        "bash",
        "--norc",
        "-euo",
        "pipefail",
        "-c",
        script,
      ],
      { input, env },
    );
  }

  private async init(): Promise<number> {
    return Number(await run(["pgrep", "--parent", `${this.container?.pid}`, "--exact", "systemd"]));
  }
}
