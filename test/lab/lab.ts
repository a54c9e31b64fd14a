import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdtempSync, rmSync } from "node:fs";
import os from "node:os";
import path from "node:path";
import { type Client, CLOUD_ENDPOINT, ROBOT_ENDPOINT, ROBOT_LOGIN, TOKEN } from "./addresses";
import { CloudClient, type ServerAnswer } from "./cloud/client";
import { requestJson } from "./http";
import type { Progress } from "./machine/apt";
import { prepareDownloads } from "./machine/downloads";
import { install } from "./machine/install";
import { type Parts, preparePrograms } from "./machine/programs";
import { attempt, type Result, type RunOptions, stdoutOf } from "./run";
import type { Controls } from "./world/daemon";
import type { LabPaths } from "./world/host";

/** A local Hetzner, from the outside. It goes when `stop` is called or this process ends. */
export class Lab {
  readonly cloud: CloudClient;
  /** The whole environment of programs in the lab. The machine's own may hold real credentials. */
  readonly environment: Record<string, string>;
  /** The commands on clients that have not ended, each with when it began and what it has printed. */
  readonly running = new Set<{ command: readonly string[]; began: number; output: string }>();
  private readonly socketPath: string;

  private constructor(
    readonly folder: string,
    readonly parts: Parts,
    private readonly keeper: ChildProcess,
  ) {
    this.socketPath = path.join(folder, "control.sock");
    this.cloud = new CloudClient("http://lab/v1", TOKEN, this.socketPath);
    this.environment = {
      PATH: [path.join(folder, "bin"), process.env.PATH].join(path.delimiter),
      HOME: folder,
      USER: "root",
      HCLOUD_ENDPOINT: CLOUD_ENDPOINT,
      HCLOUD_TOKEN: TOKEN,
      ROBOT_ENDPOINT,
      ROBOT_USER: ROBOT_LOGIN.user,
      ROBOT_PASSWORD: ROBOT_LOGIN.password,
      PULUMI_BACKEND_URL: `file://${folder}`,
      // Pulumi does not go by HOME.
      PULUMI_HOME: path.join(folder, ".pulumi"),
      PULUMI_CONFIG_PASSPHRASE: "lab",
      PULUMI_SKIP_UPDATE_CHECK: "true",
      PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION: "true",
    };
  }

  static async start(progress: Progress = (): void => undefined): Promise<Lab> {
    const installed = await install(progress);
    const folder = mkdtempSync(path.join(os.tmpdir(), "hetzner-k3s-lab-"));
    const paths: LabPaths = { folder, source: __dirname, ...installed };
    // The keeper comes first, so that the folder goes even if this process is killed now. It is detached, to outlive Ctrl-C.
    const daemon = [
      "sh",
      "-c",
      'read -r _ && exec "$@"',
      "sh",
      process.execPath,
      path.join(folder, "js/daemon.js"),
      JSON.stringify(paths),
    ];
    const keeper = spawn("bash", [path.join(__dirname, "machine/keeper.sh"), folder, ...daemon], {
      detached: true,
      stdio: ["pipe", "pipe", "inherit"],
    });
    const ended = once(keeper, "exit");
    try {
      const parts = [
        ...(await preparePrograms(folder, installed.tools)),
        ...(await prepareDownloads(folder, installed)),
      ];
      copyFileSync(path.join(__dirname, "machine/enter.sh"), path.join(folder, "enter"));
      keeper.stdin.on("error", () => undefined).write("\n");
      await Promise.race([
        once(keeper.stdout, "data"),
        ended.then(() => Promise.reject(new Error("The lab did not start."))),
      ]);
      return new Lab(folder, parts, keeper);
    } catch (error) {
      keeper.stdin.end();
      await ended;
      rmSync(folder, { recursive: true, force: true });
      throw error;
    }
  }

  async stop(): Promise<void> {
    if (this.keeper.exitCode !== null) return;
    const ended = once(this.keeper, "exit");
    this.keeper.stdin?.end();
    await ended;
  }

  async control<Name extends keyof Controls>(
    name: Name,
    ...args: Parameters<Controls[Name]>
  ): Promise<Awaited<ReturnType<Controls[Name]>>> {
    // The default agent gives up after 5 s of silence.
    const options = { method: "POST", socketPath: this.socketPath, agent: false };
    return (
      await requestJson<{ result: Awaited<ReturnType<Controls[Name]>> }>(
        `http://lab/lab/${name}`,
        options,
        args,
      )
    ).result;
  }

  /** Runs a program of this machine on one of the lab's clients. */
  attempt(client: Client, command: readonly string[], options: RunOptions = {}): Promise<Result> {
    const env = { ...this.environment, ...options.env };
    const progress = { command, began: Date.now(), output: "" };
    const onOutput = (text: string): void => {
      progress.output += text;
      options.onOutput?.(text);
    };
    this.running.add(progress);
    return attempt(["bash", path.join(this.folder, "enter"), client, ...command], {
      cwd: this.folder,
      ...options,
      env,
      onOutput,
    }).finally(() => this.running.delete(progress));
  }

  /** Runs a script at a server's console, and returns what it printed. */
  async onServer(server: string, script: string, input = ""): Promise<string> {
    return stdoutOf(
      await this.control("exec", server, script, input),
      `On ${server}, \`${script}\``,
    ).trimEnd();
  }

  /** Calls Robot's web service, with a form as its body. */
  robot<T>(method: string, path: string, form = ""): Promise<T> {
    const headers = { "content-type": "application/x-www-form-urlencoded", "content-length": form.length };
    const auth = `${ROBOT_LOGIN.user}:${ROBOT_LOGIN.password}`;
    return requestJson(
      `http://lab${path}`,
      { method, headers, auth, socketPath: this.socketPath, agent: false },
      form,
    );
  }

  servers(): Promise<ServerAnswer[]> {
    return this.cloud.list("servers");
  }

  async power(server: string, action: "poweroff" | "poweron" | "reset"): Promise<void> {
    const [found] = await this.cloud.list<ServerAnswer>("servers", { name: server });
    await this.cloud.call("POST", `/servers/${found?.id}/actions/${action}`);
  }
}
