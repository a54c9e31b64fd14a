/** All that can be found out before a server is bought. `Cluster` and the command line both run this. */
import type { CloudApi } from "../cloud/api";
import { ROLE_LABEL } from "../plan/base/labels";
import { checkLimit, checkSurvivors, type LiveServer, type Order, outstanding } from "../plan/live/catalogue";
import { asWarnings, Check, errors, finding, type Finding, type Severity } from "../plan/live/findings";
import { checkMembers, type LiveGroup, orderOf, shortOf } from "../plan/live/groups";
import {
  checkKeyGeneration,
  checkNames,
  checkSshKey,
  type Collection,
  plannedNames,
} from "../plan/live/names";
import { checkHolders } from "../plan/network/public-addresses";
import { isClosed, type Service, SERVICES } from "../plan/network/reach";
import { DEFAULT_IMAGE, Role } from "../plan/nodes/pools";
import type { AccountServer } from "../plan/nodes/robot";
import type { Plan } from "../plan/plan";
import { checkLastPeer, checkTunnel, narrowedLists } from "./access";
import { type BucketKeys, checkBucket } from "./bucket";
import { type Architecture, checkDownload } from "./download";
import { hasAnyGroup, liveGroups } from "./groups";
import { type Offers, offersFor } from "./offers";
import { type Project, projectOf } from "./project";
import { checkRobot, type RobotListing, type RobotResult } from "./robot";
import { checkWriting, type CloudLogin, connect, unlessUnanswered } from "./token";

export interface Sources {
  /** A preview may have a token that only reads, and comes before a bucket that the same program makes. */
  stage: "preview" | "update" | "alone";
  cloud: CloudLogin;
  /** The Cloud servers with the cluster's label, or `undefined` if they cannot be known. */
  servers(api: CloudApi | undefined): Promise<LiveServer[] | undefined>;
  robot: RobotListing;
  bucketKeys?: BucketKeys;
  /** Of the stack's SSH key, where that is known; `null` if the stack has none yet. */
  publicKey?: string | null;
  /** The token is meant to only read. */
  readOnly?: boolean;
}

export interface Result {
  check: Check | "robot" | "nodes";
  /** `skipped`: by the spec. `needless`: nothing that it looks at is new, or in the spec. */
  status: Severity | "passed" | "skipped" | "needless";
  findings: Finding[];
}

export interface Report {
  results: Result[];
  /** The Cloud servers that an update would buy. `undefined` if that is not known. */
  newServers?: string[];
  /** In a preview: the lists of `access` that lose a range. */
  narrowed: Service[];
}

/** What exists, and so what is new. Where that cannot be known, everything counts as new. */
interface Situation {
  plan: Plan;
  sources: Sources;
  servers?: LiveServer[];
  robot: RobotResult;
  /** The new servers of fixed pools, and every autoscaled pool. */
  orders: Order[];
  groups: LiveGroup[];
  newRobots: Plan["robots"];
  controlPlanes: { name: string; running: boolean }[];
  hetzner?: { api: CloudApi; offers: Offers; project: Project };
}

/** `undefined`: it needs an answer that another check has reported as missing. */
type Outcome = Promise<Finding[]> | Finding[] | "needless" | undefined;

const BUCKET_SECONDS = 20;
const WORST_FIRST = ["error", "unchecked", "warning"] as const;

const isRunning = ({ servers = [], controlPlanes }: Situation): boolean =>
  servers.length + controlPlanes.length > 0;
const hasNewNames = ({ orders, groups, newRobots }: Situation): boolean =>
  orders.some(({ serverNames }) => serverNames.length > 0) ||
  groups.some(({ exists }) => !exists) ||
  newRobots.length > 0;
const mayGetNodes = ({ orders, newRobots }: Situation): boolean => orders.length + newRobots.length > 0;
/** For what an update would stop at, and a preview may see otherwise. */
const provisional = ({ sources }: Situation): Severity => (sources.stage === "preview" ? "warning" : "error");

function ordersOf({ pools, gateway }: Plan): Order[] {
  const ofPools = pools.map(({ path, spec: { serverType, location, image = DEFAULT_IMAGE }, nodes }) => ({
    path,
    serverType,
    location,
    image,
    serverNames: nodes.map(({ name }) => name),
  }));
  if (gateway === undefined) return ofPools;
  const { serverType, location, image, name } = gateway;
  // It runs no k3s.
  return [
    ...ofPools,
    { path: ["gateway"], serverType, location, image, serverNames: [name], onlyWarn: [Check.Download] },
  ];
}

function controlPlanesAmong(
  { robots }: Plan,
  servers: readonly LiveServer[],
  account: readonly AccountServer[],
): Situation["controlPlanes"] {
  return [
    ...servers
      .filter(({ labels }) => labels[ROLE_LABEL] === Role.ControlPlane)
      .map(({ name, status }) => ({ name, running: status !== "off" })),
    ...robots
      .filter(({ role, name }) => role === Role.ControlPlane && isTakenOver(name, account))
      .map(({ name }) => ({ name, running: true })),
  ];
}

/** A Robot server has its Node's name from then on. */
function isTakenOver(node: string, account: readonly AccountServer[]): boolean {
  return account.some(({ server_name: name }) => name === node);
}

/** In a running cluster, the first write fails before it has bought anything. */
async function token(situation: Situation, connection: Finding[]): Promise<Finding[]> {
  const { plan, sources, hetzner } = situation;
  const writes = Object.values(plannedNames(plan)).some((names) => names.length > 0);
  if (hetzner === undefined || sources.readOnly || !writes || isRunning(situation)) return connection;
  return checkWriting(hetzner.api, provisional(situation));
}

function limit({ orders, groups }: Situation, project: Project): Promise<Finding[]> {
  const ordered = orders.flatMap(({ serverNames }) => serverNames).length;
  return unlessUnanswered("the number of servers was", async () =>
    checkLimit(
      (await project("servers")).length,
      ordered + shortOf("min", groups),
      ordered + shortOf("max", groups),
    ),
  );
}

function names(situation: Situation, project: Project): Promise<Finding[]> {
  const {
    plan,
    groups,
    sources: { publicKey },
  } = situation;
  const planned = plannedNames(plan);
  const collections = (Object.keys(planned) as Collection[]).filter((kind) => planned[kind].length > 0);
  return unlessUnanswered("the names were", async () => {
    const listed = hasNewNames(situation) ? collections : [];
    const held = await Promise.all(listed.map(async (kind) => [kind, await project(kind)] as const));
    const clashes = [
      ...checkNames(plan, new Map(held)),
      ...(groups.length > 0 ? checkMembers(plan.cluster.name, groups, await project("servers")) : []),
    ];
    if (publicKey === undefined || !collections.includes("ssh_keys")) return clashes;
    const keys = errors([
      ...checkSshKey(
        plan.cluster.name,
        publicKey,
        await project("ssh_keys"),
        plan.spec.maintenance.sshKeyGeneration,
      ),
      ...checkKeyGeneration(plan, await project("ssh_keys")),
    ]);
    return [...clashes, ...(publicKey === null ? asWarnings(keys) : keys)];
  });
}

async function download({ plan, orders, newRobots, robot, hetzner }: Situation): Promise<Finding[]> {
  const catalogue = (orders.length > 0 && (await hetzner?.offers.catalogue())) || [];
  const ofOrder = ({ serverType }: Order): Architecture =>
    catalogue.find(({ name }) => name === serverType)?.architecture === "arm" ? "arm64" : "amd64";
  // Robot names no architecture. Its Arm servers are the RX line.
  const ofRobot = ({ spec }: Plan["robots"][number]): Architecture =>
    robot.servers?.some((server) => server.server_number === spec.serverNumber && /^RX/.test(server.product))
      ? "arm64"
      : "amd64";
  const needed = [
    ...orders.filter(({ onlyWarn }) => !onlyWarn?.includes(Check.Download)).map(ofOrder),
    ...newRobots.map(ofRobot),
  ];
  const others = orders.map(ofOrder).filter((architecture) => !needed.includes(architecture));
  const { k3s } = plan.spec;
  return (
    await Promise.all([checkDownload(k3s, needed), checkDownload(k3s, others).then(asWarnings)])
  ).flat();
}

/** Backups that have stopped working must not keep anyone from mending or growing a cluster. */
function backups(situation: Situation): Outcome {
  const { plan, sources } = situation;
  if (plan.spec.backups === undefined) return "needless";
  const running = isRunning(situation);
  const waitSeconds = sources.stage === "update" && !running ? BUCKET_SECONDS : 0;
  const found = checkBucket(plan, plan.spec.backups, sources.bucketKeys, {
    severity: provisional(situation),
    waitSeconds,
  });
  return running ? found.then(asWarnings) : found;
}

/** These guard the nodes that exist, so the spec cannot skip them. */
function nodes(situation: Situation): Outcome {
  const { plan, servers, robot, controlPlanes } = situation;
  if (servers === undefined || robot.servers === undefined) return undefined;
  const refusals = errors([
    ...checkHolders(plan.pools, servers),
    ...checkSurvivors(controlPlanes, plan.nodes, plan.spec.restore !== undefined),
  ]);
  return firstWorkers(situation).then((warnings) => [...refusals, ...warnings]);
}

/** An autoscaled pool counts as workers, also while it is empty. */
async function firstWorkers(situation: Situation): Promise<Finding[]> {
  const { plan, servers = [], controlPlanes, newRobots, groups, hetzner } = situation;
  const wantsWorkers = groups.length > 0 || plan.nodes.some(({ role }) => role === Role.Worker);
  if (plan.spec.scheduleOnControlPlanes !== undefined || !wantsWorkers || controlPlanes.length === 0)
    return [];
  const hasWorkers =
    // Hetzner cannot tell whether these have joined.
    plan.hosts.length > 0 ||
    servers.some(({ labels }) => labels[ROLE_LABEL] === Role.Worker) ||
    plan.robots.some((one) => one.role === Role.Worker && !newRobots.includes(one)) ||
    groups.some(({ exists }) => exists) ||
    (await hasAnyGroup(plan, hetzner?.project));
  if (hasWorkers) return [];
  return finding("warning", {
    path: ["scheduleOnControlPlanes"],
    cause:
      "adding the first worker taints the control planes, and the update stops if a pod could then no longer use its local volume there",
    remedy: "Set it to true to keep running pods on them",
  });
}

function access(situation: Situation): Outcome {
  const { plan, servers, robot, controlPlanes, hetzner } = situation;
  if (plan.spec.access.ssh?.length === 0 && plan.peers.length === 0 && isRunning(situation))
    return (
      hetzner &&
      unlessUnanswered("the firewalls were", async () =>
        checkLastPeer(plan, await hetzner.api.list("firewalls")),
      )
    );
  if (!SERVICES.some((what) => isClosed(plan.spec, what))) return "needless";
  if (servers === undefined || robot.servers === undefined) return undefined;
  const entrance = plan.gateway?.name ?? plan.coordinator;
  const exists = [...servers, ...controlPlanes].some(({ name }) => name === entrance);
  return checkTunnel(plan, { exists, running: isRunning(situation), severity: provisional(situation) });
}

/** It only feeds a warning, so no answer is none. */
async function narrowed(situation: Situation): Promise<Service[]> {
  const { plan, sources, hetzner } = situation;
  const { access: lists, checks } = plan.spec;
  const limited = SERVICES.some((what) => lists[what]?.length);
  if (sources.stage !== "preview" || !limited || !isRunning(situation) || checks.skip.includes(Check.Access))
    return [];
  const lost = hetzner?.api.list("firewalls").then((all) => narrowedLists(plan, all));
  return (await lost?.catch(() => [])) ?? [];
}

function checksFor(situation: Situation, connection: Finding[]): [Result["check"], () => Outcome][] {
  const { plan, orders, robot, hetzner } = situation;
  const forOrders = (check: () => Outcome) => (): Outcome => (orders.length > 0 ? check() : "needless");
  return [
    [Check.Token, (): Outcome => token(situation, connection)],
    [Check.Types, forOrders(() => hetzner?.offers.types())],
    [Check.Stock, forOrders(() => hetzner?.offers.stock('checks.skip to ["stock"]'))],
    [Check.Images, forOrders(() => hetzner?.offers.images())],
    [Check.Limit, forOrders(() => hetzner && limit(situation, hetzner.project))],
    [Check.Names, (): Outcome => hetzner && names(situation, hetzner.project)],
    [Check.Download, (): Outcome => (mayGetNodes(situation) ? download(situation) : "needless")],
    [Check.Backups, (): Outcome => backups(situation)],
    [Check.Access, (): Outcome => access(situation)],
    ["robot", (): Outcome => (plan.robots.length > 0 ? robot.findings : "needless")],
    ["nodes", (): Outcome => nodes(situation)],
  ];
}

export async function runChecks(plan: Plan, sources: Sources, now: Date = new Date()): Promise<Report> {
  const [{ api, findings: connection }, robot] = await Promise.all([
    connect(sources.cloud),
    checkRobot(plan, sources.robot),
  ]);
  const skipped: readonly string[] = plan.spec.checks.skip;
  const refused = !skipped.includes(Check.Token) && connection.some(({ severity }) => severity === "error");
  const servers = refused ? undefined : await sources.servers(api);
  const account = robot.servers ?? [];
  const project = api && servers && projectOf(api);
  const groups = await liveGroups(plan, servers ?? [], project);
  const orders = [...outstanding(ordersOf(plan), servers ?? []), ...groups.map(orderOf)];
  const situation: Situation = {
    plan,
    sources,
    servers,
    robot,
    orders,
    groups,
    newRobots: plan.robots.filter(({ name }) => !isTakenOver(name, account)),
    controlPlanes: controlPlanesAmong(plan, servers ?? [], account),
    hetzner: api && project && { api, offers: offersFor(api, orders, now), project },
  };
  const results = checksFor(situation, connection).map(async ([check, run]): Promise<Result> => {
    const outcome = skipped.includes(check) ? "skipped" : await run();
    if (!Array.isArray(outcome)) return { check, status: outcome ?? "unchecked", findings: [] };
    const worst = WORST_FIRST.find((severity) => outcome.some((one) => one.severity === severity));
    return { check, status: worst ?? "passed", findings: outcome };
  });
  return {
    results: await Promise.all(results),
    newServers: servers && orders.flatMap(({ serverNames }) => serverNames),
    narrowed: await narrowed(situation),
  };
}
