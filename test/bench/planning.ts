import { Cluster } from "../../components/index";
import { planCluster } from "../../components/plan/plan";
import { run } from "../lab/run";
import { preview } from "../mocks";
import { POOL, spec } from "../plan/specs";
import { median, secondsOf, show, stepsInARow } from "./figures";

const withWorkers = (count) =>
  spec({
    controlPlanes: { main: { ...POOL, count: 3 } },
    workers: { eu: { ...POOL, count, spread: false } },
  });

async function measureCommands() {
  for (const words of [["--help"], ["plan", "examples/multi-region/cluster.json"]]) {
    const times = [];
    for (let turn = 0; turn < 11; turn++)
      times.push(
        1000 * (await secondsOf(() => run([process.execPath, "dist/cli/main.js", ...words], { env: {} }))),
      );
    show(`The command ${words[0]}, median of 11`, median(times), "ms", 500);
  }
}

export async function measurePlanning() {
  await measureCommands();
  const times = [];
  for (let turn = 0; turn < 11; turn++)
    times.push(1000 * (await secondsOf(() => planCluster(withWorkers(997), "bench"))));
  show("Planning 1,000 nodes, the first time", times[0], "ms", 200);
  show("Planning 1,000 nodes, median of 11", median(times), "ms", 200);

  const counts = [];
  for (const workers of [3, 1000]) {
    const { resources } = await preview(
      () => new Cluster("shop", { ...withWorkers(workers), hcloudToken: "t".repeat(64) }),
    );
    show(
      `SSH steps in a row, 3 control planes and ${workers} workers, on mocks`,
      stepsInARow(resources),
      "",
      10,
    );
    counts.push({
      resources: resources.length,
      logins: resources.filter(({ type }) => type.startsWith("command:remote:")).length,
    });
  }
  const perWorker = (counted) => (counts[1][counted] - counts[0][counted]) / 997;
  show("Resources per worker, besides a placement group for ten", perWorker("resources"), "", 5);
  show("SSH logins per worker", perWorker("logins"), "", 4);
}
