/** The process that is the lab: it runs in namespaces of its own, and ends when its input does. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import path from "node:path";
import {
  type Client,
  CLIENT_SUBNETS,
  CLIENTS,
  CLOUD_ENDPOINT,
  NEXT_TOKEN,
  ROBOT_ENDPOINT,
  SERVICES,
  TOKEN,
} from "../addresses";
import { type Caller, cloudApi, type CloudFault, type Conditions } from "../cloud/api";
import { type Exchange, recording } from "../cloud/exchanges";
import { LoadBalancers } from "../cloud/load-balancers";
import { cablingOf, Networks } from "../cloud/networks";
import { Project } from "../cloud/project";
import { listener } from "../http";
import type { Suite } from "../machine/install";
import { Account } from "../robot/account";
import { type Fault, RobotService } from "../robot/service";
import { type Result, run } from "../run";
import { VirtualMachine } from "../vm/virtual-machine";
import { Container } from "./container";
import { Elsewhere, type ForeignAccess, type ForeignOrder } from "./elsewhere";
import type { Host, LabPaths, MakeHost } from "./host";
import { Network } from "./network";
import { listBucket, startS3 } from "./s3";
import { serveDownloads, serveNames } from "./services";

/** What tests can do besides calling the Cloud API. */
export interface Controls {
  /** `server` is a Cloud server's name, or a Robot server's number. */
  exec(server: string, script: string, input?: string): Promise<Result>;
  /** The folder with all that was written to a server's disk. */
  diskOf(server: string): string;
  userDataOf(server: string): string;
  /** With `behindNat`, the address is that of a home router before it. */
  moveClient(client: Client, address: string, behindNat?: boolean): Promise<void>;
  /** A running machine that is not Hetzner's. `exec` knows it by that name. */
  addForeignHost(name: string, order: ForeignOrder): Promise<ForeignAccess>;
  foreignPower(name: string, on: boolean): Promise<void>;
  /** Gives the router before it another public address. */
  renumberNat(name: string, address: string): Promise<void>;
  narrowPath(name: string, mtu: number): Promise<void>;
  /** A running Cloud server sends and receives nothing until it is reset or powered off. The API still says `running`. */
  hang(server: string): Promise<void>;
  /**
   * Cuts these Cloud servers off from all other servers, or joins them again. A reset does not end it.
   * Those that are cut off still reach each other, the clients, the load balancers and the lab's services.
   */
  partition(servers: string[], cut: boolean): Promise<void>;
  /** Takes a server type off the market. */
  retireServerType(name: string): void;
  /** The method and path of each Cloud API request so far. */
  apiCalls(): string[];
  /** Each of them with who made it, and when. */
  apiCallers(): Caller[];
  /** Each of them with its answer, in full. They are kept only if LAB_CLOUD_OPENAPI is set. */
  apiExchanges(): Exchange[];
  /** Whether a load balancer reaches each of its targets, by address. */
  targetHealth(loadBalancer: string): Promise<Record<string, boolean>>;
  /** A running server whose root accepts the key. Returns its address and host key. */
  addRobotServer(
    number: number,
    publicKey: string,
    suite?: Suite,
  ): Promise<{ address: string; hostKey: string }>;
  /** Off; or on again, after a power cut. */
  robotPower(number: number, on: boolean): Promise<void>;
  /** The folder in which installimage's stand-in counts its wipes, and looks for `hold` and `broken`. */
  robotDisk(number: number): string;
  robotCalls(): string[];
  failRobot(fault: Fault): void;
  failCloud(fault: CloudFault): void;
  /** The next such action on a server is accepted, does nothing, and ends in an error. */
  failAction(command: "start_server" | "attach_to_network"): void;
  /** From then on, only NEXT_TOKEN may write. */
  rotateToken(): void;
  /** How long new servers take to boot and k3s to download; or, with `hollow`, that servers have no host behind them. */
  setPace(pace: { bootSeconds?: number; downloadSeconds?: number; hollow?: boolean }): void;
  /** Servers are virtual machines from then on. `images` come from `installVmImages`. */
  useVirtualMachines(images: Record<Suite, string>): void;
  startS3(): Promise<void>;
  /** The keys in the bucket. */
  listBucket(): Promise<string[]>;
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
  for (const name of Object.keys(CLIENTS) as Client[])
    await network.attach({ name, ipv4: CLIENTS[name], ipv6: CLIENT_SUBNETS[name] });
  const pace = { bootSeconds: 0, downloadSeconds: 0, hollow: false };
  serveDownloads(path.join(paths.folder, "web"), pace);
  serveNames();

  let vmImages: Record<Suite, string> | undefined;
  const makeHost: MakeHost = (order) =>
    vmImages ? new VirtualMachine(paths, network, order, vmImages) : new Container(paths, network, order);
  const project = new Project(network, makeHost);
  project.pace = pace;
  const conditions: Conditions = { token: TOKEN, faults: [], calls: [], callers: [] };
  const account = new Account(makeHost);
  const networks = new Networks(project, account, network);
  const balancers = new LoadBalancers(project, networks, account);
  const exchanges: Exchange[] | undefined = process.env.LAB_CLOUD_OPENAPI ? [] : undefined;
  const api = recording(cloudApi({ project, networks, balancers }, conditions), (one) =>
    exchanges?.push(one),
  );
  const robot = new RobotService(account);
  http.createServer(robot.listener).listen(Number(new URL(ROBOT_ENDPOINT).port), SERVICES);
  const [cert, key] = ["robot.crt", "robot.key"].map((name) => readFileSync(path.join(paths.folder, name)));
  https.createServer({ cert, key }, robot.listener).listen(443, SERVICES);
  const elsewhere = new Elsewhere(network, makeHost);
  /** A Cloud server or a foreign host by its name, or a Robot server by its number. */
  const hostOf = (server: string): Host =>
    /^\d+$/.test(server)
      ? account.machine(Number(server)).host
      : (elsewhere.hosts.get(server) ?? project.serverNamed(server).host);
  http.createServer(api).listen(Number(new URL(CLOUD_ENDPOINT).port), SERVICES);

  const controls: Controls = {
    exec: (server, script, input) => hostOf(server).exec(script, input),
    diskOf: (server) => hostOf(server).changes,
    userDataOf: (server) => project.serverNamed(server).userData,
    async moveClient(name, ipv4, behindNat) {
      await network.detach(name);
      await network.attach({ name, ipv4, ipv6: CLIENT_SUBNETS[name], uplink: behindNat ? "nat" : undefined });
    },
    addForeignHost: (name, order) => elsewhere.add(name, order),
    foreignPower: (name, on) => (on ? elsewhere.named(name).powerOn() : elsewhere.named(name).powerOff()),
    renumberNat: (name, address) => elsewhere.renumber(name, address),
    narrowPath: (name, mtu) => elsewhere.narrowPath(name, mtu),
    hang(name) {
      const server = project.serverNamed(name);
      if (!server.host.running) throw new Error(`${name} is off, so it cannot hang`);
      return network.outages.hang(cablingOf(server));
    },
    partition: (names, cut) =>
      network.outages.partition(
        names.map((name) => cablingOf(project.serverNamed(name))),
        cut,
      ),
    retireServerType: (name) => void project.retiredTypes.add(name),
    apiCalls: () => conditions.calls,
    apiCallers: () => conditions.callers,
    apiExchanges: () => exchanges ?? [],
    targetHealth: (name) => balancers.health(name),
    addRobotServer: (number, publicKey, suite) => account.deliver(number, publicKey, suite ?? "bookworm"),
    robotPower: (number, on) => (on ? account.machine(number).reset() : account.machine(number).powerOff()),
    robotDisk: (number) => account.machine(number).system.folder,
    robotCalls: () => robot.calls,
    failRobot: (fault) => void robot.faults.push(fault),
    failCloud: (fault) => void conditions.faults.push(fault),
    failAction: (command) => void project.failingActions.add(command),
    rotateToken: () => void (conditions.token = NEXT_TOKEN),
    setPace: (changes) => void Object.assign(pace, changes),
    useVirtualMachines: (images) => void (vmImages = images),
    startS3: () => startS3(paths),
    listBucket,
  };
  const control = listener(async (request, body) => {
    const name = request.url?.slice("/lab/".length) as keyof Controls;
    const method = controls[name].bind(controls) as (...args: unknown[]) => unknown;
    return { result: await method(...(JSON.parse(body) as unknown[])) };
  });
  const socket = http.createServer((request, response) =>
    (request.url?.startsWith("/v1/") ? api : request.url?.startsWith("/lab/") ? control : robot.listener)(
      request,
      response,
    ),
  );
  await once(socket.listen(path.join(paths.folder, "control.sock")), "listening");
  console.log("ready");
}

main(JSON.parse(process.argv[2] ?? "") as LabPaths).catch((error: unknown) => {
  console.error(error);
  process.exit(1);
});
