import http from "node:http";
import { answering, close, listen } from "../cloud/loopback";
import { pricing } from "../lab/cloud/pricing";
import { POOL, ROBOT, spec } from "../plan/specs";
import { cli, scratchFolder } from "./run";

const write = scratchFolder();
const server = http.createServer(
  answering(({ pathname }, { headers }) =>
    pathname === "/v1/pricing" && headers.authorization === "Bearer right"
      ? [200, pricing()]
      : [401, { error: { code: "unauthorized", message: "unable to authenticate" } }],
  ),
);
let endpoint;
beforeAll(async () => (endpoint = `http://${await listen(server)}/v1`));
afterAll(() => close(server));

const plan = (changes, token, ...flags) =>
  cli(["plan", write("spec.json", JSON.stringify(spec(changes))), ...flags], {
    env: { HCLOUD_ENDPOINT: endpoint, HCLOUD_TOKEN: token },
  });

test("the cost has the servers, their addresses and the load balancers, and says that Robot is left out", async () => {
  const changes = {
    workers: { eu: { ...POOL, serverType: "cx33", count: 3 } },
    loadBalancers: { web: { location: "fsn1" } },
    robot: { servers: { metal: ROBOT } },
  };
  // 5 + 3 × 7.50 for servers, 4 × 0.50 for addresses, and 6.
  expect((await plan(changes, "right")).stdout).toContain(
    "Monthly cost: 35.50 EUR, without VAT. Robot servers, volumes and traffic are not included.",
  );
});

test("an autoscaled pool has a row of its own, and makes the cost a range", async () => {
  const workers = { burst: { serverType: "cx33", location: "fsn1", autoscale: { min: 1, max: 20 } } };
  const [text, json] = await Promise.all([plan({ workers }, "right"), plan({ workers }, "right", "--json")]);
  expect(text.stdout).toMatch(/^shop-burst-\w{5} +1 to 20 +burst +cx33 +fsn1$/m);
  // 5.50 for the control plane, and 8 for each worker with its address.
  expect(text.stdout).toContain("Monthly cost: 13.50 to 165.50 EUR");
  expect(JSON.parse(json.stdout).cost).toMatchObject({ monthly: 13.5, monthlyMax: 165.5 });
});

test("what has no price is named", async () => {
  const { stdout } = await plan({ workers: { us: { ...POOL, location: "ash" } } }, "right", "--json");
  expect(JSON.parse(stdout).cost).toMatchObject({ monthly: 6, currency: "EUR", unpriced: ["cx23 in ash"] });
  expect(stdout).not.toContain("monthlyMax");
});

test("a token that is refused gives a warning, and the plan without a cost", async () => {
  const { status, stdout, output } = await plan({}, "wrong");
  expect([status, stdout]).toEqual([0, expect.stringMatching(/^NAME[^]*between pods\n$/)]);
  expect(output).toContain("warning: Hetzner gave no prices");
});
