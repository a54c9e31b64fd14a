/** The program that runs at deletion, or to protect a load balancer, on the deployer's machine. scripts/bundle-clean-up.ts makes stored.mjs of it. */
import { json } from "node:stream/consumers";
import { CloudApi } from "../api";
import { deleteGroup } from "./delete-group";
import { stopAutoscaler } from "./kubernetes";
import { mark } from "./mark";
import type { CleanUp } from "./settings";
import { sweep } from "./sweep";

const DEADLINE_SECONDS = 300;
const RETRY_SECONDS = [0.5, 1, 2, 4, 8, 16];

/** What to run again after a failure, unless it is the destroy. */
const COMMANDS: Partial<Record<CleanUp["action"], string>> = {
  protect: "`pulumi up`",
  "delete-group": "the same `pulumi up` or `pulumi destroy`",
};

type Given = CleanUp & { token?: string; endpoint?: string };

async function perform(given: Given): Promise<void> {
  if (given.action === "stop-autoscaler") return stopAutoscaler(given.kubernetes);
  const env = {
    HCLOUD_TOKEN: given.token?.trim() || process.env.HCLOUD_TOKEN,
    HCLOUD_ENDPOINT: given.endpoint || process.env.HCLOUD_ENDPOINT,
  };
  const api = CloudApi.fromEnvironment(env, { retrySeconds: RETRY_SECONDS });
  if (api === undefined) throw new Error("No Hetzner Cloud token is set. Set HCLOUD_TOKEN.");
  switch (given.action) {
    case "protect":
      // A change would take one that is gone for done.
      await api.get(`/load_balancers/${given.id}`);
      return api.change("POST", `/load_balancers/${given.id}/actions/change_protection`, { delete: true });
    // The hcloud provider does not lift a load balancer's protection before it deletes one.
    case "unprotect":
      return api.change("POST", `/load_balancers/${given.id}/actions/change_protection`, { delete: false });
    case "mark":
      return mark(api, given);
    case "sweep":
      return sweep(api, given);
    case "delete-group":
      return deleteGroup(api, given);
  }
}

async function main(): Promise<void> {
  const given = (await json(process.stdin)) as Given;
  const fail = (message: string): never => {
    console.error(`${message} Run ${COMMANDS[given.action] ?? "the destroy"} again.`);
    process.exit(1);
  };
  setTimeout(
    () => fail(`Hetzner did not finish in ${DEADLINE_SECONDS} seconds.`),
    DEADLINE_SECONDS * 1000,
  ).unref();
  await perform(given).catch((error: Error) => fail(error.message));
}

void main();
