import { NOT_INCLUDED, purchasesOf } from "../plan/live/cost";
import { type AutoscaledPoolReport, type PlanReport, reportPlan } from "../plan/report/report";
import { reading } from "./input-error";
import { lookUpCost } from "./prices";
import { formatCost } from "./cost-line";
import { planFrom } from "./plan-source";
import type { StackOptions } from "./stack/export";
import { formatTable } from "./table";

export interface PlanOptions extends StackOptions {
  diagram?: boolean;
}

function formatAutoscaled(pools: readonly AutoscaledPoolReport[]): string {
  return formatTable([
    ["NODE-GROUP", "NODES", "POOL", "TYPE", "LOCATION"],
    ...pools.map(({ nodeGroup, min, max, pool, serverType, location }) => [
      nodeGroup,
      `${min} to ${max}`,
      pool,
      serverType,
      location,
    ]),
  ]);
}

function formatAttachments({ volumes, floatingIps, manifests }: PlanReport): string[] {
  const tables = [
    volumes && [
      ["VOLUME", "NODE", "SIZE", "MOUNT-PATH", "ENCRYPTED", "RECLAIM-POLICY"],
      ...volumes.map((one) => [
        one.name,
        one.node,
        `${one.size} GB`,
        one.mountPath,
        `${one.encrypted}`,
        one.reclaimPolicy,
      ]),
    ],
    floatingIps && [
      ["FLOATING-IP", "FAMILY", "NODE"],
      ...floatingIps.map(({ name, family, node }) => [name, family, node]),
    ],
    manifests && [["MANIFEST-OBJECT"], ...manifests.map((title) => [title])],
  ];
  return tables.filter((rows) => rows !== undefined).map(formatTable);
}

export function formatReport(report: PlanReport): string {
  const { nodes, autoscaledPools = [], gateway, peers, mtu } = report;
  const table = formatTable([
    ["NAME", "ROLE", "POOL", "TYPE", "LOCATION", "INTERNAL-IP"],
    ...nodes.map((node) => [
      node.name,
      node.role,
      node.pool,
      node.serverType,
      node.location,
      node.internalIps.join(","),
    ]),
  ]);
  return [
    table,
    ...(autoscaledPools.length > 0 ? [formatAutoscaled(autoscaledPools)] : []),
    ...(gateway
      ? [`Gateway: ${gateway.name}, ${gateway.serverType} in ${gateway.location}, at ${gateway.internalIp}`]
      : []),
    ...(peers ? [formatTable([["PEER", "ADDRESS"], ...Object.entries(peers)])] : []),
    ...formatAttachments(report),
    `MTU: ${mtu.node} between nodes, ${mtu.pod} between pods`,
  ].join("\n\n");
}

async function printPlan(file: string | undefined, options: PlanOptions): Promise<void> {
  const { plan } = await planFrom(file, options);
  const report = reportPlan(plan);
  const priced = options.diagram ? "" : await lookUpCost(purchasesOf(plan));
  const cost = typeof priced === "string" ? undefined : priced;
  if (options.json) {
    console.log(JSON.stringify({ ...report, cost: cost && { ...cost, note: NOT_INCLUDED } }, null, 2));
    return;
  }
  console.log(options.diagram ? report.diagram : formatReport(report));
  if (cost) console.log(`Monthly cost: ${formatCost(cost)}`);
  for (const warning of report.warnings) console.error(`warning: ${warning}`);
}

/** Prints the plan of a spec, or throws an InputError with every problem and its line. */
export function planCommand(file: string | undefined, options: PlanOptions): Promise<void> {
  return reading(`${file ?? "The stack"}: the spec`, () => printPlan(file, options));
}
