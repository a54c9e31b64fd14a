import http from "node:http";
import { setImmediate as tick } from "node:timers/promises";
import { CloudApi } from "../../components/cloud/api";
import { Waves } from "../../components/cloud/pacing";
import { close, listen } from "./loopback";

/** Hetzner's limit: 3,600 calls, and one more each second. Returns the fewest that were ever left. */
async function create(count, { calls, left = 3600, failing }) {
  const seen = { least: left, seconds: 0, said: [] };
  const spend = (amount) => (seen.least = Math.min(seen.least, (left -= amount)));
  const waves = new Waves(count, {
    remaining: async () => (spend(1), left),
    say: (message) => seen.said.push(message),
    pause: async (seconds) => ((seen.seconds += seconds), (left += seconds)),
  });
  const server = (at) => tick().then(() => (at === failing ? Promise.reject(new Error("no")) : spend(calls)));
  await Promise.all(Array.from({ length: count }, (_, at) => waves.turn(() => server(at))));
  await tick();
  return seen;
}

test.each([8, 16, 25])(
  "500 servers of %i calls each never empty the limit, and wait little longer than they must",
  async (calls) => {
    const { least, seconds, said } = await create(500, { calls });
    // The reserve, less the call that asks what is left.
    expect(least).toBeGreaterThanOrEqual(599);
    expect(seconds).toBeLessThan(1.1 * (500 * calls - 3000) + 250);
    expect(said[0]).toMatch(/^\d+ of 500 new workers are created. Waiting about \d+ s/);
  },
);

test("a few wait only if others have used the limit up", async () => {
  expect((await create(100, { calls: 16 })).seconds).toBe(0);
  expect((await create(2, { calls: 16, left: 100 })).seconds).toBeGreaterThanOrEqual(550);
});

test("nothing waits after a server has failed", async () =>
  expect((await create(500, { calls: 25, failing: 3 })).seconds).toBe(0));

test.each([
  [200, { "RateLimit-Remaining": "17" }, 17],
  [429, { "RateLimit-Remaining": "0" }, 0],
  [200, {}, undefined],
])("with the status %i and the headers %j, %s calls are left", async (status, headers, left) => {
  const server = http.createServer((_, response) => response.writeHead(status, headers).end("{}"));
  const api = new CloudApi({ token: "t", endpoint: `http://${await listen(server)}`, retrySeconds: [] });
  expect(await api.remainingCalls().finally(() => close(server))).toBe(left);
});
