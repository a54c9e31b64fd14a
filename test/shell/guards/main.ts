/** `npm run test:guards [-- TEXT]`: disables each guard in turn, or those in files that TEXT names, and fails if the tests still pass. */
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import os from "node:os";
import path from "node:path";
import { runtime } from "../../../components/host/bundle";
import { attempt } from "../../lab/run";
import { CONDITIONS } from "./conditions";
import { callsIn, withoutCondition } from "./guards";

const folder = mkdtempSync(path.join(os.tmpdir(), "guards-"));
process.on("exit", () => rmSync(folder, { recursive: true }));

const escaped = (text) => text.replace(/[^\w ]/g, "\\$&");

async function jest(args, env) {
  const command = [
    process.execPath,
    require.resolve("jest/bin/jest"),
    "--selectProjects",
    "shell",
    "--json",
    ...args,
  ];
  const { stdout, output } = await attempt(command, { env: { ...process.env, ...env } });
  const {
    numFailedTests: failed,
    numPassedTests: passed,
    numRuntimeErrorTestSuites: broken,
  } = JSON.parse(stdout);
  // A file that does not load has noticed no guard.
  if (broken > 0 || failed + passed === 0)
    throw new Error(`No test ran with ${JSON.stringify(env)}:\n${output}`);
  return { failed, output };
}

/** Runs all tests with every guard in place, and returns the guards that each one reached. CI has that log from `npm test`. */
async function trace() {
  const log = process.env.PASSED_GUARD_LOG ?? path.join(folder, "log");
  if (!process.env.PASSED_GUARD_LOG) {
    const { failed, output } = await jest([`--maxWorkers=${os.availableParallelism()}`], { GUARD_LOG: log });
    if (failed > 0) throw new Error(`The tests fail with every guard in place:\n${output}`);
  }
  return readFileSync(log, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
}

/** To save time, it first tries the test in which the guard came closest to the script's end. */
function disablingCall({ id, text }, runs) {
  const distance = ({ ids }) => ids.length - ids.lastIndexOf(id);
  const reached = runs.filter(({ ids }) => ids.includes(id));
  const ended = ({ ids }) => Number(!ids.at(-1).match(/^host\/(lib|wait)\.sh/));
  const likeliest = reached.toSorted((a, b) => ended(a) - ended(b) || distance(a) - distance(b));
  const selecting = (tests) => [
    `--testNamePattern=^(${tests.map(({ name }) => escaped(name)).join("|")})$`,
    "--runTestsByPath",
    ...new Set(tests.map(({ file }) => file)),
  ];
  const tries = [likeliest.slice(0, 1), likeliest.slice(1, 6), likeliest.slice(6)].filter(
    (tests) => tests.length > 0,
  );
  return { title: `${id}: ${text.slice(0, 90)}`, env: { DISABLED_GUARD: id }, tries: tries.map(selecting) };
}

function disablingCondition(condition, index) {
  const { file, text, suite, tests } = condition;
  withoutCondition(runtime().files, condition);
  const selection = [
    `--testNamePattern=${escaped(tests)}`,
    "--runTestsByPath",
    path.join(__dirname, `../${suite}.test.ts`),
  ];
  return {
    title: `${file}: ${text.trim().slice(0, 90)}`,
    env: { DISABLED_CONDITION: `${index}` },
    tries: [selection],
  };
}

async function isNoticed({ env, tries }) {
  for (const selection of tries) if ((await jest(["--runInBand", ...selection], env)).failed > 0) return true;
  return false;
}

async function main(only = "") {
  const conditions = CONDITIONS.map(disablingCondition);
  const runs = await trace();
  const calls = callsIn(runtime().files).map((call) => disablingCall(call, runs));
  const queue = [...calls, ...conditions].filter(({ title }) => title.split(":")[0].includes(only));
  const [count, unnoticed] = [queue.length, []];
  if (count === 0) throw new Error(`No file with a guard has "${only}" in its path.`);
  const work = async () => {
    for (let guard; (guard = queue.shift());) {
      const noticed = await isNoticed(guard);
      console.log(`${noticed ? "noticed  " : "UNNOTICED"} ${guard.title}`);
      if (!noticed) unnoticed.push(guard.title);
    }
  };
  await Promise.all(Array.from({ length: os.availableParallelism() }, work));
  if (unnoticed.length > 0)
    throw new Error(
      `\nThe tests pass without ${unnoticed.length} of ${count} guards:\n${unnoticed.join("\n")}`,
    );
  console.log(`\nA test fails without each of the ${count} guards.`);
}

main(process.argv[2]).catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
