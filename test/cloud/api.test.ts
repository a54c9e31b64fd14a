import http from "node:http";
import { CloudApi } from "../../components/cloud/api";
import { answering, close, listen } from "./loopback";

let host, answers, requests;
const server = http.createServer(
  answering((url, { method, headers }) => {
    requests.push({
      ...Object.fromEntries(url.searchParams),
      method,
      path: url.pathname,
      login: headers.authorization,
    });
    return answers.shift();
  }),
);
const api = (options) =>
  new CloudApi({ token: "sesame", endpoint: `http://${host}/v1/`, retrySeconds: [0, 0], ...options });
const page = (id, next) => [200, { servers: [{ id }], meta: { pagination: { next_page: next } } }];
const refusal = (status, code) => [status, { error: { code, message: "sesame" } }];

beforeAll(async () => (host = await listen(server)));
beforeEach(() => void (requests = []));
afterAll(() => close(server));

test("a list follows the pages, with the selector on each", async () => {
  answers = [page(1, 2), page(2, null)];
  expect(await api().list("servers", { label_selector: "a/b=c" })).toEqual([{ id: 1 }, { id: 2 }]);
  const common = { path: "/v1/servers", label_selector: "a/b=c", login: "Bearer sesame" };
  expect(requests).toMatchObject([
    { ...common, page: "1" },
    { ...common, page: "2" },
  ]);
});

test("a rate limit and a server's failure are tried again", async () => {
  answers = [refusal(429, "rate_limit_exceeded"), [502, "<html>"], page(1, null)];
  expect(await api().list("servers")).toEqual([{ id: 1 }]);
});

test.each([
  ["a lasting failure", Array(9).fill(refusal(503, "unavailable")), 3, /503 unavailable. Try again later/],
  ["a refused token", [refusal(401, "unauthorized")], 1, /401 unauthorized. Set HCLOUD_TOKEN/],
  ["an answer that is not JSON", [[200, "sesame"]], 1, /not JSON/],
  ["another API's answer", [[200, {}]], 1, /not such a list/],
])("%s ends it", async (_, given, attempts, message) => {
  answers = given;
  const error = await api()
    .list("servers")
    .catch((thrown) => thrown);
  expect(error.message).toMatch(message);
  expect(error.message).not.toContain("sesame");
  expect(requests).toHaveLength(attempts);
});

test("a change outlasts a conflict, and waits for its action", async () => {
  const action = (status) => [200, { action: { id: 5, status } }];
  answers = [refusal(409, "conflict"), action("running"), action("running"), action("success")];
  await api().change("POST", "/servers/1/actions/reset");
  expect(requests.map(({ method, path }) => `${method} ${path}`)).toEqual([
    "POST /v1/servers/1/actions/reset",
    "POST /v1/servers/1/actions/reset",
    "GET /v1/actions/5",
    "GET /v1/actions/5",
  ]);
});

test("a change to what is gone is done, and a refused one names its method", async () => {
  answers = [[204, ""], refusal(404, "not_found"), refusal(423, "protected")];
  await api().change("DELETE", "/servers/1");
  await api().change("DELETE", "/servers/1");
  await expect(api().change("DELETE", "/servers/2")).rejects.toThrow("DELETE /servers/2: 423 protected");
});

test("a change outlasts a lock, and does not wait for protection to pass", async () => {
  answers = [refusal(423, "locked"), refusal(423, "locked"), [204, ""]];
  await api().change("DELETE", "/servers/1");
  answers = Array(9).fill(refusal(423, "locked"));
  await expect(api().change("DELETE", "/servers/1")).rejects.toThrow("423 locked. Try again later");
  answers = Array(9).fill(refusal(423, "protected"));
  await expect(api().change("DELETE", "/servers/1")).rejects.toThrow("423 protected. Disable its protection");
  expect(requests).toHaveLength(3 + 3 + 1);
});

describe("a change is not done if its action", () => {
  const running = { id: 5, status: "running" };
  const failed = { id: 5, status: "error", error: { code: "action_failed", message: "sesame" } };
  const FAILED = "POST /a/1/actions/b: action 5 ended with action_failed. Try again later.";

  test.each([
    ["fails at once", [[201, { action: failed }]], FAILED],
    [
      "fails later",
      [
        [201, { action: running }],
        [200, { action: failed }],
      ],
      FAILED,
    ],
    ["is one of several, and fails", [[201, { actions: [{ id: 4, status: "success" }, failed] }]], FAILED],
    ["is not found", [[201, { action: running }], refusal(404, "not_found")], "GET /actions/5: 404"],
    [
      "has no status",
      [
        [201, { action: running }],
        [200, {}],
      ],
      "action 5 ended with an unknown outcome",
    ],
  ])("%s", async (_, given, message) => {
    answers = given;
    await expect(api().change("POST", "/a/1/actions/b")).rejects.toThrow(message);
  });
});

test("silence has a deadline", async () => {
  answers = [];
  await expect(api({ timeoutSeconds: 0.05 }).get("/servers")).rejects.toThrow("no answer (TimeoutError)");
});

test("neither a malformed token nor an endpoint's password is repeated", async () => {
  expect(() => api({ token: "ses\name" })).toThrow(/^The Cloud API's token holds characters/);
  const error = await api({ endpoint: `http://me:sesame@${host}` })
    .get("/servers")
    .catch((thrown) => thrown);
  expect(error.message).toContain(`at ${host} failed`);
  expect(error.message).not.toContain("sesame");
});
