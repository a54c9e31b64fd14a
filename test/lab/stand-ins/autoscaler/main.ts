/** Stands in for the cluster autoscaler on Hetzner. It runs as the chart's pod, with the chart's flags and rights. */
import http from "node:http";
import os from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { kubeOfPod } from "../kube";
import { readFlags } from "./flags";
import { Hetzner } from "./hetzner";
import { Election } from "./lease";
import { Scanner } from "./scanner";
import { readSettings } from "./settings";
import { Status } from "./status";

const HEALTH_PORT = 8085;

function die(message: string): never {
  console.error(message);
  process.exit(255);
}

async function main({ env, argv }: NodeJS.Process): Promise<void> {
  // The real one gives up no Lease when it is stopped, so its successor waits for that to run out.
  let tidy = (): Promise<void> => Promise.resolve();
  process.on("SIGTERM", () => void tidy().finally(() => process.exit(0)));
  const flags = readFlags(argv.slice(2));
  http
    .createServer((request, response) =>
      response.writeHead(request.url === "/health-check" ? 200 : 404).end(),
    )
    .listen(HEALTH_PORT);
  const kube = kubeOfPod(env);
  await kube.nodes();
  console.log("Cluster Autoscaler 1.36.1 (stand-in)");
  if (flags["leader-elect"]) {
    const election = new Election(kube, flags, os.hostname());
    await election.win();
    void election.hold().then(() => die("lost master"));
  }

  // Only the leader reads its settings, so a replica that waits looks well whatever they are.
  const hetzner = await Hetzner.connect(readSettings(env, flags.nodes));
  const status = new Status(kube, flags);
  await status.write(Date.now());
  tidy = (): Promise<void> => status.remove();
  const scanner = new Scanner(kube, hetzner, status, flags);
  for (let changed = false; ;) {
    if (!changed) await sleep(flags["scan-interval"]);
    changed = await scanner.scan(Date.now()).catch((error: Error) => {
      console.error(`The scan failed: ${error.message}`);
      return false;
    });
  }
}

main(process).catch((error: Error) => die(error.message));
