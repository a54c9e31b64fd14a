/** What a reviewer must not miss, the worst first. */
import { z } from "zod";
import { keyOfStep, stepName } from "../host/definition";
import { BOOTSTRAP, RESTORE_LOAD, ROLLING_UPDATE } from "../k3s/steps";
import { newHosts } from "./access";
import { type Danger, loss, risk } from "./danger";
import { manifestDangers, volumeDangers } from "./data";
import type { Autoscaling } from "./groups";
import { code, counted, groupBy, names } from "./markdown";
import type { NodeChange } from "./nodes";
import { openedBy } from "./ports";
import { type Change, isLost, settingsOf, textOf, Type } from "./preview";
import type { SetupChange } from "./setup";

/** Its name at Hetzner, or else in the stack. */
function nameOf({ olds, news, name }: Change): string {
  const inputs = olds ?? news;
  return textOf(inputs?.name ?? inputs?.node) ?? name;
}

const installSchema = z.object({ generation: z.number(), wipeDisksOf: z.ipv4() });

function diskWipes({ type, action, olds, news }: Change): Danger[] {
  if (type !== Type.RobotMachine || action === "same" || news?.install === undefined) return [];
  const [before, after] = [olds, news].map((inputs) => installSchema.safeParse(inputs?.install).data);
  if (action === "update" && before && after && after.generation <= before.generation) return [];
  const server = `Robot server ${code(String(z.number().safeParse(news.serverNumber).data ?? "unknown"))}${after ? ` (${code(after.wipeDisksOf)})` : ""}`;
  const raised = before && after && after.generation > before.generation;
  const unless = raised ? "" : ", unless this package has installed it before at this generation";
  return [loss("Disk wipe", `${server} is installed anew${unless}`)];
}

const restoreSchema = RESTORE_LOAD.settings.pick({ restore: true });

function clusterLosses(change: Change): Danger[] {
  const { type, action, parentType, suffix, name, news } = change;
  if (type === Type.KubernetesProvider && action === "replace")
    return [
      loss("Workloads deleted", `the provider ${code(name)} is replaced, and with it all that it deployed`),
    ];
  if (parentType !== Type.ControlPlane) return [];
  if (suffix === stepName(BOOTSTRAP) && action === "delete")
    return [loss("Cluster destroyed", `${code(name.slice(0, -suffix.length - 1))} leaves the stack`)];
  const [, phase] = keyOfStep(RESTORE_LOAD, suffix)?.split("-") ?? [];
  if (phase !== RESTORE_LOAD.settings.shape.phase.value || action !== "create") return [];
  const restore = settingsOf(news, RESTORE_LOAD, restoreSchema)?.restore;
  const source = restore?.snapshot === undefined ? "a snapshot or a survivor's data" : code(restore.snapshot);
  return [loss("Restore", `the cluster's data is replaced by ${source}, and later writes are lost`)];
}

function nodeLosses(nodes: readonly NodeChange[]): Danger[] {
  const having = (fate: NodeChange["fate"], controlPlane: boolean): string[] =>
    nodes.filter((node) => node.fate === fate && node.controlPlane === controlPlane).map(({ name }) => name);
  const [retired, rebuilt, workers] = [
    having("retired", true),
    having("rebuilt", true),
    having("rebuilt", false),
  ];
  const added = having("added", true).length;
  const instead = added > 0 ? `${counted(added, "new one")} will join` : "no new one will join";
  return [
    retired.length > 0 && loss("Control plane lost", `${names(retired)} will leave etcd, and ${instead}`),
    rebuilt.length > 0 &&
      loss("Control plane lost", `${names(rebuilt)} will lose etcd's data, with no drain`),
    workers.length > 0 &&
      loss("No drain", `${names(workers)} will be wiped with pods and local volumes in place`),
  ].filter((danger) => danger !== false);
}

const guardsSchema = ROLLING_UPDATE.settings.pick({
  discardLocalVolumes: true,
  protect: true,
  protectControlPlanes: true,
});

function liftedGuards({ parentType, suffix, action, olds, news }: Change): Danger[] {
  if (parentType !== Type.Workers || suffix !== stepName(ROLLING_UPDATE) || action !== "update") return [];
  const [before, after] = [olds, news].map((inputs) => settingsOf(inputs, ROLLING_UPDATE, guardsSchema));
  if (!before || !after) return [];
  const discarded = after.discardLocalVolumes.filter((name) => !before.discardLocalVolumes.includes(name));
  const lifted = (["protect", "protectControlPlanes"] as const).filter((key) => before[key] && !after[key]);
  return [
    discarded.length > 0 &&
      risk("Local volumes", `those of ${names(discarded)} may now be deleted with their nodes`),
    lifted.length > 0 && risk("Protection lifted", names(lifted)),
  ].filter((danger) => danger !== false);
}

function openedPorts(changes: readonly Change[]): Danger[] {
  const openings = changes.flatMap((change) =>
    openedBy(change).map((what) => ({ what, on: nameOf(change) })),
  );
  return groupBy(openings, ({ what }) => what).map(([what, alike]) =>
    risk("Port opened", `${what}, on ${names(alike.map(({ on }) => on))}`),
  );
}

function rootAccess(setups: readonly SetupChange[]): Danger[] {
  const grants = setups.flatMap(({ node, access }) => access.map((what) => ({ what, node })));
  return groupBy(grants, ({ what }) => what).map(([what, alike]) =>
    risk("Root access", `${what} ${names(alike.map(({ node }) => node))}`),
  );
}

function poolSetups({ pools }: Autoscaling): SetupChange[] {
  return pools.flatMap(({ after, reasons, access }) =>
    after ? [{ node: `${after.name}-*`, reasons, access }] : [],
  );
}

function unattended({ unread, repairSeconds }: Autoscaling): Danger[] {
  return [
    ...unread.map((step) =>
      risk(
        "Root access",
        `perhaps, since the preview does not show the settings of ${code(step)}, which are those of autoscaled pools and of repair`,
      ),
    ),
    ...repairSeconds.map((seconds) =>
      risk(
        "Repair turned on",
        `a Cloud worker that is not Ready for ${seconds} seconds is reset with no drain, and an autoscaled one then deleted`,
      ),
    ),
  ];
}

const ADDRESSES = new Map<string, string>([
  [Type.LoadBalancer, "load balancer"],
  [Type.PrimaryIp, "public address"],
  [Type.FloatingIp, "floating IP"],
]);

function addressLosses(change: Change): Danger[] {
  const what = ADDRESSES.get(change.type);
  if (what === undefined || !isLost(change)) return [];
  return [loss("Address lost", `the ${what} ${code(nameOf(change))} is deleted`)];
}

function gatewayOutages(change: Change): Danger[] {
  if (change.parentType !== Type.Gateway || change.type !== Type.Server || change.action !== "replace")
    return [];
  const text = `${code(nameOf(change))} is deleted first. Until its successor is set up, nodes without a public address cannot reach the internet or be reached, and then every peer needs a new file`;
  return [loss("Gateway replaced", text)];
}

/** `peers` are in Markdown. */
export function findDangers(
  changes: readonly Change[],
  nodes: readonly NodeChange[],
  setups: readonly SetupChange[],
  autoscaling: Autoscaling,
  peers: readonly string[],
): Danger[] {
  const isNewCluster = changes.some(
    ({ suffix, action }) => suffix === stepName(BOOTSTRAP) && action === "create",
  );
  return [
    ...changes.flatMap(diskWipes),
    ...changes.flatMap(clusterLosses),
    ...nodeLosses(nodes),
    ...volumeDangers(changes),
    ...changes.flatMap((change) => manifestDangers(change, isNewCluster)),
    ...changes.flatMap(addressLosses),
    ...rootAccess([...setups, ...poolSetups(autoscaling)]),
    ...[...peers, ...changes.flatMap(newHosts)].map((text) => risk("New access", text)),
    ...changes.flatMap(gatewayOutages),
    ...unattended(autoscaling),
    ...openedPorts(changes),
    ...changes.flatMap(liftedGuards),
  ];
}
