// Lifts a load balancer's delete protection, which the hcloud provider does not do before it deletes one.
// It runs on the deployer's machine. The token comes on standard input, or else from HCLOUD_TOKEN.
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

const { LOAD_BALANCER_ID, GIVEN_ENDPOINT, HCLOUD_ENDPOINT, HCLOUD_TOKEN } = process.env;
const token = (await text(process.stdin)).trim() || HCLOUD_TOKEN;
const endpoint = GIVEN_ENDPOINT || HCLOUD_ENDPOINT || "https://api.hetzner.cloud/v1";
const signal = globalThis.AbortSignal.timeout(60_000);

async function call(path, body) {
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  const response = await globalThis.fetch(endpoint + path, {
    method: body ? "POST" : "GET",
    headers,
    body,
    signal,
  });
  if (response.ok || response.status === 404) return (await response.json()).action;
  throw new Error(`Hetzner did not unprotect load balancer ${LOAD_BALANCER_ID}: ${await response.text()}`);
}

let action = await call(`/load_balancers/${LOAD_BALANCER_ID}/actions/change_protection`, '{"delete": false}');
while (action?.status === "running") action = await sleep(500).then(() => call(`/actions/${action.id}`));
