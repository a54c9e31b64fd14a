/** The checks of a run, in order. */
import assert from "node:assert/strict";
import { autoscaling } from "./autoscaling";
import * as checks from "./checks";
import { describe, leftovers, sweep } from "./clean-up";
import type { Options } from "./options";
import type { Outcome } from "./report";
import { specAt, type Stage } from "./spec";

interface Check {
  title: string;
  /** How `--skip` names it. */
  id?: Options["skip"][number];
  /** The later ones cannot do without it. */
  needed?: boolean;
  /** It runs after a failure or Ctrl-C too. */
  always?: boolean;
  check: (run: checks.Run) => Promise<void>;
}

function update(title: string, stage: Stage, added: number, removed: number): Check {
  return {
    title,
    needed: true,
    async check(run) {
      const names = (): string[] => run.project.nodes.map(({ name }) => name);
      const before = names();
      const uid = stage === "built" ? undefined : await checks.clusterUid(run);
      await run.project.up(specAt(stage, run.name, run.options));
      const only = (these: string[], those: string[]): number =>
        these.filter((name) => !those.includes(name)).length;
      assert.deepEqual({ added: only(names(), before), removed: only(before, names()) }, { added, removed });
      if (uid === undefined) return;
      assert.equal(await checks.clusterUid(run), uid, "it is another cluster now");
      await checks.addresses(run);
      await checks.packets(run);
    },
  };
}

const CHECKS: Check[] = [
  update("The first update", "built", 4, 0),
  { title: "Addresses and provider IDs", check: checks.addresses },
  { title: "Logs and exec on every node", check: checks.logsAndExec },
  { title: "Full-size packets between all nodes", check: checks.packets },
  { title: "The cluster's DNS", id: "dns", check: checks.dns },
  { title: "A load balancer", check: checks.loadBalancer },
  { title: "A volume", id: "volume", check: checks.volume },
  { title: "A second update would change nothing", check: ({ project }) => project.expectNoChanges() },
  update("Adding a worker", "worker added", 1, 0),
  update("Retiring a worker", "worker retired", 0, 1),
  update("Replacing a control plane", "control plane replaced", 1, 1),
  update("An upgrade of k3s", "upgraded", 0, 0),
  { title: "Every host has the new k3s", check: (run) => checks.version(run, "hosts") },
  {
    title: "Every kubelet reports it",
    id: "kubelet-version",
    check: (run) => checks.version(run, "kubelets"),
  },
  { title: "The load balancer still answers", check: checks.loadBalancer },
  { title: "Autoscaling from zero and back", check: autoscaling },
  {
    title: "A destroy leaves nothing",
    always: true,
    async check({ project, api, name }) {
      await project.destroy();
      assert.equal(describe(await leftovers(api, name)), "", "it left these");
    },
  },
  { title: "Nothing of the run remains", always: true, check: ({ api, name }) => sweep(api, name) },
];

/** It never throws. The last outcome says whether all is gone. */
export async function runScenario(
  run: checks.Run,
  onOutcome: (outcome: Outcome) => void,
): Promise<Outcome[]> {
  const outcomes: Outcome[] = [];
  let stopped = false;
  for (const { title, id, needed, always, check } of CHECKS) {
    let outcome: Outcome = { check: title, result: "not run" };
    if (id !== undefined && run.options.skip.includes(id)) outcome.result = "skipped";
    else if (always || !(stopped || run.project.interrupted.aborted)) {
      const began = Date.now();
      const detail = await check(run).then(
        () => undefined,
        (error: Error) => error.message,
      );
      const seconds = Math.round((Date.now() - began) / 1000);
      if (detail === undefined) outcome = { check: title, result: "passed", seconds };
      else if (always || !run.project.interrupted.aborted)
        outcome = { check: title, result: "failed", seconds, detail };
      stopped ||= needed === true && detail !== undefined;
    }
    outcomes.push(outcome);
    onOutcome(outcome);
  }
  return outcomes;
}
