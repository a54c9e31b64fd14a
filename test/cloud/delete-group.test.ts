import http from "node:http";
import { CloudApi } from "../../components/cloud/api";
import { deleteGroup } from "../../components/cloud/clean-up/delete-group";
import type { DeleteGroup } from "../../components/cloud/clean-up/settings";
import { answering, close, listen } from "./loopback";

const [CLUSTER, GROUP] = ["hetzner-k3s/cluster", "hcloud/node-group"];
const SETTINGS: DeleteGroup = {
  action: "delete-group",
  cluster: "shop",
  group: "shop-burst-1a2b",
  labels: { cluster: CLUSTER, group: GROUP },
};
const member = (id, changes = {}) => ({
  id,
  name: `burst-${id}`,
  status: "running",
  labels: { [CLUSTER]: "shop", [GROUP]: "shop-burst-1a2b" },
  ...changes,
});

let servers, calls, onDelete, api;

/** It heeds no selector. A server that is being deleted is listed once more. */
const hetzner = http.createServer(
  answering(({ pathname }, { method }) => {
    calls.push(`${method} ${pathname}`);
    if (method === "DELETE") return onDelete(servers.find(({ id }) => pathname === `/servers/${id}`));
    const listed = servers;
    servers = servers.filter(({ status }) => status !== "deleting");
    return [200, { servers: listed }];
  }),
);
const accept = (server) => {
  server.status = "deleting";
  return [200, { action: { id: 1, status: "running" } }];
};

beforeAll(async () => {
  api = new CloudApi({ token: "token", endpoint: `http://${await listen(hetzner)}`, retrySeconds: [] });
});
afterAll(() => close(hetzner));
beforeEach(() => {
  [calls, onDelete] = [[], accept];
});

const run = (changes = {}, deadlineSeconds = 5) =>
  deleteGroup(api, { ...SETTINGS, ...changes }, { deadlineSeconds, pauseSeconds: 0.01 });

test("only servers with both labels go, whatever the selector returns", async () => {
  const strangers = [
    member(2, { labels: { [CLUSTER]: "other", [GROUP]: "shop-burst-1a2b" } }),
    member(3, { labels: { [CLUSTER]: "shop", [GROUP]: "shop-burst-ffff" } }),
    member(4, { labels: { [CLUSTER]: "shop" } }),
    member(5, { labels: { [GROUP]: "shop-burst-1a2b" } }),
  ];
  servers = [member(1), ...strangers];
  await run();
  expect(servers).toEqual(strangers);
});

test("each of 120 servers costs one request, and no action is polled", async () => {
  servers = Array.from({ length: 120 }, (_, id) => member(id));
  await run();
  expect(servers).toEqual([]);
  expect(calls.filter((call) => !call.startsWith("DELETE"))).toEqual(Array(3).fill("GET /servers"));
  expect(calls).toHaveLength(123);
});

test("a server that was bought meanwhile goes too, and so does one whose deletion failed", async () => {
  servers = [member(1)];
  onDelete = () => {
    onDelete = accept;
    servers.push(member(2));
    return [200, { action: { id: 1, status: "running" } }];
  };
  await run();
  expect(servers).toEqual([]);
});

test("a protected server is named once the others are gone", async () => {
  servers = [member(1, { protection: { delete: true } }), member(2)];
  await expect(run()).rejects.toThrow(/billed: burst-1\. They are protected.*disable-protection/);
  expect(servers.map(({ id }) => id)).toEqual([1]);
});

test("the deadline names the first ten that are left", async () => {
  servers = Array.from({ length: 12 }, (_, id) => member(id));
  onDelete = () => [200, {}];
  await expect(run({}, 0.05)).rejects.toThrow(/burst-9 and 2 more\. Hetzner did not finish/);
});

test.each([{ cluster: "" }, { group: "" }, { group: undefined }, { labels: { cluster: CLUSTER } }])(
  "nothing is asked with %j",
  async (changes) => {
    await expect(run(changes)).rejects.toThrow("No server was deleted");
    expect(calls).toEqual([]);
  },
);
