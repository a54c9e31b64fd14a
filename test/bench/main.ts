/** `[RUNS=3] npm run bench [-- PART...]`. It prints figures beside their targets, and judges nothing else. */
import os from "node:os";
import { Lab } from "../lab/lab";
import { LAB_NEEDS, whyNoLab } from "../lab/machine/requirements";
import { measureAutoscaling } from "./autoscale";
import { showMedians } from "./figures";
import { measureFirstUp } from "./first-up";
import { measureMesh } from "./mesh";
import { measureNodes } from "./nodes";
import { measurePlanning } from "./planning";
import { measureScale } from "./scale";
import { measureStatus } from "./status";

function inLab(measure) {
  return async () => {
    const reason = whyNoLab();
    if (reason !== undefined) throw new Error(`This part cannot run, since ${reason}. ${LAB_NEEDS}`);
    const lab = await Lab.start(console.log);
    console.log(
      `Stand-ins: ${lab.parts
        .filter(([, kind]) => kind === "stand-in")
        .map(([part]) => part)
        .join("; ")}`,
    );
    try {
      await measure(lab);
    } finally {
      await lab.stop();
    }
  };
}

const PARTS = {
  plan: measurePlanning,
  scale: inLab(measureScale),
  up: inLab(measureFirstUp),
  nodes: inLab(measureNodes),
  mesh: inLab(measureMesh),
  autoscale: inLab(measureAutoscaling),
  status: inLab(measureStatus),
};

async function main(asked) {
  const runs = Number(process.env.RUNS ?? 1);
  if (!Number.isInteger(runs) || runs < 1) throw new Error("RUNS must be a whole number, such as 3.");
  const unknown = asked.find((name) => !Object.hasOwn(PARTS, name));
  if (unknown)
    throw new Error(`There is no part "${unknown}". Choose from ${Object.keys(PARTS).join(", ")}.`);
  console.log(`${os.availableParallelism()} cores, Node.js ${process.version}, load ${os.loadavg()[0]}`);
  for (const name of asked.length > 0 ? asked : Object.keys(PARTS)) {
    for (let run = 1; run <= runs; run++) {
      console.log(`\n== ${name}, run ${run} of ${runs}`);
      await PARTS[name]();
    }
    if (runs > 1) console.log(`\n== ${name}, medians`);
    showMedians();
  }
}

main(process.argv.slice(2)).catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
