/** The process that is the lab: it runs in namespaces of its own, and ends when its input does. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import http from "node:http";
import path from "node:path";
import { type Client, CLIENTS, CLOUD_ENDPOINT, SERVICES } from "../addresses";
import { cloudApi } from "../cloud/api";
import { Project } from "../cloud/project";
import { listener } from "../http";
import { type Result, run } from "../run";
import { Host, type LabPaths } from "./host";
import { Network } from "./network";
import { serveDownloads, serveNames } from "./services";

/** What tests can do besides calling the Cloud API. */
export interface Controls {
  exec(server: string, script: string, input?: string): Promise<Result>;
  /** The folder with all that was written to a server's disk. */
  diskOf(server: string): string;
  userDataOf(server: string): string;
  moveClient(client: Client, address: string): Promise<void>;
  /** Takes a server type off the market. */
  retireServerType(name: string): void;
  /** The method and path of each Cloud API request so far. */
  apiCalls(): string[];
}

/** Records the headers of all that servers send to each other's public addresses, or to addresses that are not public. */
async function capture(folder: string): Promise<void> {
  const filter =
    "inbound and (ip or ip6) and not net 192.0.2.0/24 and not net fe80::/10 and not dst net ff00::/8 and not host ::";
  const options = [
    "-i",
    "any",
    "-n",
    "-U",
    "--immediate-mode",
    "-s",
    "128",
    "-Z",
    "root",
    "-w",
    path.join(folder, "public.pcap"),
  ];
  const tcpdump = spawn("tcpdump", [...options, filter], { stdio: ["ignore", "ignore", "pipe"] });
  let said = "";
  for await (const text of tcpdump.stderr.iterator({ destroyOnReturn: false })) {
    said += String(text);
    if (said.includes("listening on")) return;
  }
  throw new Error(`tcpdump did not start: ${said}`);
}

async function main(paths: LabPaths): Promise<void> {
  process.stdin.on("end", () => process.exit(0)).resume();
  // systemd-nspawn keeps its locks here.
  await run(["mount", "-t", "tmpfs", "tmpfs", "/run"]);
  const network = new Network(paths.folder);
  await network.start();
  await capture(paths.folder);
  for (const [name, ipv4] of Object.entries(CLIENTS)) await network.attach({ name, ipv4 });
  serveDownloads(path.join(paths.folder, "web"));
  serveNames();

  const project = new Project(network, (attachment) => new Host(paths, network, attachment));
  const calls: string[] = [];
  const api = cloudApi(project, calls);
  http.createServer(api).listen(Number(new URL(CLOUD_ENDPOINT).port), SERVICES);

  const controls: Controls = {
    exec: (server, script, input) => project.serverNamed(server).host.exec(script, input),
    diskOf: (server) => project.serverNamed(server).host.changes,
    userDataOf: (server) => project.serverNamed(server).userData,
    async moveClient(name, ipv4) {
      await network.detach(name);
      await network.attach({ name, ipv4 });
    },
    retireServerType: (name) => void project.retiredTypes.add(name),
    apiCalls: () => calls,
  };
  const control = listener(async (request, body) => {
    const name = request.url?.slice(1) as keyof Controls;
    const method = controls[name].bind(controls) as (...args: unknown[]) => unknown;
    return { result: await method(...(JSON.parse(body) as unknown[])) };
  });
  const socket = http.createServer((request, response) =>
    (request.url?.startsWith("/v1/") ? api : control)(request, response),
  );
  await once(socket.listen(path.join(paths.folder, "control.sock")), "listening");
  console.log("ready");
}

main(JSON.parse(process.argv[2] ?? "") as LabPaths).catch((error: unknown) => {
  console.error(error);
  process.exit(1);
});
