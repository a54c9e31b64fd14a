import { readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { CLIENTS } from "../lab/addresses";
import { eventually } from "../lab/run";
import { Stack } from "../lab/stack";
import { apply, clusterUid, getJson, isReady, podSpec, up } from "./harness";
import { rootConfig } from "./root-stack";

/** For the spec of a cluster that is watched. The witness is on the stranger, so that it outlives a killed Pulumi. */
export const ACCESS = { ssh: [CLIENTS.deployer], api: [CLIENTS.deployer, CLIENTS.stranger] };

const labels = { app: "web" };

export function setBudget(stack, minAvailable) {
  return apply(stack, {
    apiVersion: "policy/v1",
    kind: "PodDisruptionBudget",
    metadata: { name: "web" },
    spec: { minAvailable, selector: { matchLabels: labels } },
  });
}

/** The two pods of the Deployment, once both are ready. */
export function webPods(stack) {
  return eventually("two pods", async () => {
    const pods = (await getJson(stack, "pods", "--selector", "app=web")).items.filter(
      (pod) => isReady(pod) && !pod.metadata.deletionTimestamp,
    );
    return pods.length === 2 && pods;
  });
}

/** Starts two pods, by default on different nodes, of which a budget keeps one, and a client that writes to the API and counts them. */
export async function startWitness(lab, stack, podSettings, kind = "configmaps") {
  const apart = [{ labelSelector: { matchLabels: labels }, topologyKey: "kubernetes.io/hostname" }];
  const spec = podSpec("web", {
    affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: apart } },
    ...podSettings,
  });
  await apply(stack, {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name: "web" },
    spec: { replicas: 2, selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
  });
  await setBudget(stack, 1);
  await webPods(stack);

  const log = path.join(lab.folder, "witness.log");
  writeFileSync(log, "");
  void lab.attempt("stranger", ["node", "js/witness.js", stack.kubeconfig, log, kind]);
  const entries = (kind) => readFileSync(log, "utf8").match(new RegExp(`(?<=^${kind} ).+`, "gm")) ?? [];
  let [writes, counts] = [0, 0];

  /** All acknowledged writes that the cluster lacks, and the fewest ready pods since the last report. */
  async function report() {
    await eventually(
      "the witness",
      () => entries("wrote").length > writes && entries("ready").length > counts,
    );
    const [acknowledged, ready] = [entries("wrote"), entries("ready")];
    const stored = await eventually("the API", () =>
      stack.kubectl(["get", kind, "--selector", "by=witness", "--output", "name"]),
    );
    const fewest = Math.min(...ready.slice(counts).map(Number));
    [writes, counts] = [acknowledged.length, ready.length];
    return { lost: acknowledged.filter((name) => !stored.includes(name)), fewest };
  }

  async function expectNoHarm() {
    const { lost, fewest } = await report();
    expect(lost).toEqual([]);
    expect(fewest).toBeGreaterThanOrEqual(1);
  }
  return { report, expectNoHarm, written: () => entries("wrote") };
}

/**
 * Declares one watched cluster for the tests around it. `change` edits its spec for good, and `attempt` until the next
 * edit. After each test, no write may be lost and the budget must have held.
 */
export function watchedCluster(context, initial, prepare, kind) {
  let spec = { access: ACCESS, ...initial };
  const cluster = {
    attempt: (changes) => cluster.stack.configure(rootConfig({ ...spec, ...changes })),
    change: (changes) => cluster.attempt((spec = { ...spec, ...changes })),
    async up(changes, ...flags) {
      cluster.change(changes);
      const result = await up(cluster.stack, ...flags);
      await cluster.stack.outputs();
      return result;
    },
  };
  beforeAll(async () => {
    await prepare?.(context.lab);
    cluster.stack = await Stack.create(context.lab, ".", "test", {});
    await cluster.up({});
    cluster.uid = await clusterUid(cluster.stack);
    cluster.witness = await startWitness(context.lab, cluster.stack, undefined, kind);
  });
  afterEach(() => cluster.witness?.expectNoHarm());
  return cluster;
}
