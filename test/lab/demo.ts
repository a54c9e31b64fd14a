/** `npm run demo`: the multi-region example, deployed into the lab. */
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import path from "node:path";
import { parseArgs } from "node:util";
import { CHART_REPOSITORY, CLIENTS, K3S_MIRROR } from "./addresses";
import { Lab } from "./lab";
import { LAB_NEEDS, whyNoLab } from "./machine/requirements";
import { Stack } from "./stack";

const CHECKOUT = path.join(__dirname, "../..");
const EXAMPLE = "examples/multi-region";
const COLUMNS = [
  "NAME:.metadata.name",
  'READY:.status.conditions[?(@.type=="Ready")].status',
  'INTERNAL-IP:.status.addresses[?(@.type=="InternalIP")].address',
  'EXTERNAL-IP:.status.addresses[?(@.type=="ExternalIP")].address',
  "PROVIDER-ID:.spec.providerID",
  String.raw`REGION:.metadata.labels.topology\.kubernetes\.io/region`,
];

function say(message: string): void {
  console.log(`\n[${process.uptime().toFixed(0).padStart(3)} s] ${message}`);
}

function printPlan(reason: string): void {
  console.log(`The lab cannot run here: ${reason}.\n${LAB_NEEDS}\n\nThis is the plan of ${EXAMPLE}:\n`);
  const cli = path.join(CHECKOUT, "dist/cli/main.js");
  execFileSync(
    process.execPath,
    [cli, "plan", path.join(CHECKOUT, EXAMPLE, "cluster.json"), "--name", "shop-demo"],
    { stdio: "inherit" },
  );
}

/** Pulumi's own lines about resources that are done or have failed. */
function progressPrinter(): (text: string) => void {
  let rest = "";
  return (text) => {
    const lines = (rest + text).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines.filter(
      (candidate) => / created \(|\*\*/.test(candidate) && !/hetzner-k3s:|pulumi:/.test(candidate),
    ))
      console.log(line.trimEnd());
  };
}

function explainKeep(lab: Lab, stack: Stack): void {
  const script = path.join(lab.folder, "lab");
  const word = (text: string): string => `'${text.replaceAll("'", String.raw`'\''`)}'`;
  const variables = Object.entries({ ...lab.environment, KUBECONFIG: stack.kubeconfig }).map(
    ([name, value]) => word(`${name}=${value}`),
  );
  const enter = `exec env -i TERM="$TERM" ${variables.join(" ")} bash ${word(path.join(lab.folder, "enter"))} deployer "$@"`;
  writeFileSync(script, `#!/bin/sh\ncd ${word(stack.folder)} && ${enter}\n`, { mode: 0o700 });
  say("The lab stays up until you press Ctrl-C here. In another terminal, as root:");
  console.log(
    `\n  ${script} kubectl get pods --all-namespaces\n  ${script} pulumi preview\n  ${script} bash`,
  );
  console.log(`\nIts copy of the example is ${stack.folder}. Pods can use the image busybox:lab.`);
}

async function deploy(lab: Lab, keep: boolean): Promise<void> {
  say("The lab is up, and made of:\n");
  for (const [part, kind] of lab.parts) console.log(`  ${part}: ${kind}`);
  const stack = await Stack.create(lab, EXAMPLE, "demo", {
    admins: [CLIENTS.deployer],
    k3sMirror: K3S_MIRROR,
    chartRepository: CHART_REPOSITORY,
  });
  say(`pulumi up, in ${EXAMPLE}\n`);
  await stack.run(["up", "--yes", "--skip-preview"], { onOutput: progressPrinter() });
  await stack.outputs();
  say("kubectl get nodes\n");
  console.log(await stack.kubectl(["get", "nodes", "--output", `custom-columns=${COLUMNS.join()}`]));
  if (keep) {
    explainKeep(lab, stack);
    await new Promise(() => undefined);
  }
  say("pulumi destroy");
  await stack.run(["destroy", "--yes", "--skip-preview"]);
}

async function main(): Promise<void> {
  const { values } = parseArgs({ options: { keep: { type: "boolean" } } });
  const reason = whyNoLab();
  if (reason !== undefined) return printPlan(reason);
  const lab = await Lab.start(say);
  // npm keeps the flag of `npm run demo --keep` for itself, and passes it on as this variable.
  const keep = values.keep ?? process.env.npm_config_keep === "true";
  try {
    await Promise.race([deploy(lab, keep), ...["SIGINT", "SIGTERM"].map((signal) => once(process, signal))]);
  } finally {
    await lab.stop();
    say("The lab is gone.");
  }
}

main().catch((error: Error) => {
  console.error(error.message);
  process.exitCode = 1;
});
