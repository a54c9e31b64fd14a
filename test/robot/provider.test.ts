import { once } from "node:events";
import http from "node:http";
import { RobotVSwitch } from "../../components/robot/lifecycles";
import { lifecycleResources as provider } from "../../components/robot/provider";

/** As in Pulumi's protocol. */
const secret = (value) => ({ "4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270", value });
const urnOf = (kind) => `urn:pulumi:prod::shop::hetzner-k3s:index:Cluster$hetzner-k3s:index:${kind}::a::b`;
const [VSWITCH, MACHINE] = [urnOf("RobotVSwitch"), urnOf("RobotMachine")];
const LOGIN = `Basic ${btoa("user:password")}`;

let answers, requests, credentials, inputs, state;
const server = http.createServer(({ method, url, headers }, response) => {
  requests.push(`${method} ${url}`);
  const answer = answers[requests.at(-1)];
  const status = headers.authorization !== LOGIN ? 401 : answer === undefined ? 404 : 200;
  const body = status === 200 ? answer : { error: { status, code: "NOT_FOUND", message: "no" } };
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
});

beforeAll(() => once(server.listen(0, "127.0.0.1"), "listening"));
afterAll(() => server.close().closeAllConnections());
beforeEach(() => {
  const vSwitch = { id: 5, name: "prod", vlan: 4000, server: [] };
  answers = { "POST /vswitch": vSwitch, "GET /vswitch/5": vSwitch, "DELETE /vswitch/5": {} };
  requests = [];
  credentials = { user: "user", password: "password", endpoint: `http://127.0.0.1:${server.address().port}` };
  inputs = { credentials: secret(credentials), name: "prod", vlan: 4000 };
  state = { ...inputs, result: { id: "5" } };
});

test("each operation logs in with the secret, and gives it back as one", async () => {
  expect(await provider.check(VSWITCH, {}, inputs)).toEqual({ inputs, failures: [] });
  expect(await provider.create(VSWITCH, inputs)).toEqual({ id: "5", outs: state });
  expect(await provider.read("5", VSWITCH, state)).toEqual({ id: "5", props: state });
  expect(await provider.update("5", VSWITCH, state, { ...inputs, name: secret("new") })).toEqual({
    outs: { ...state, name: secret("new") },
  });
  await provider.delete("5", VSWITCH, state);
  expect(requests.at(-1)).toBe("DELETE /vswitch/5");
});

test("a secret deep within an input makes all of that input one", async () => {
  const given = { ...inputs, credentials: { ...credentials, password: secret(secret("password")) } };
  const { outs } = await provider.create(VSWITCH, { ...given, list: [{ item: secret("hidden") }] });
  expect(outs).toEqual({ ...state, list: secret([{ item: "hidden" }]) });
});

test("a diff compares values, secret or not, and never replaces", async () => {
  const diff = (news) => provider.diff("5", VSWITCH, state, { ...inputs, ...news });
  expect(await diff({ name: secret("prod") })).toEqual({ changes: false });
  expect(await diff({ credentials: secret({ ...credentials, password: "new" }) })).toEqual({ changes: true });
});

test("a dynamic provider updates the plugin's state once, to store its code there", async () => {
  const plain = { credentials, name: "prod", vlan: 4000 };
  const [fromPlugin, news] = [
    { ...plain, result: { id: "5" } },
    { ...plain, __provider: "code" },
  ];
  expect(await RobotVSwitch.diff("5", fromPlugin, news)).toEqual({ changes: true });
  const { outs } = await RobotVSwitch.update("5", fromPlugin, news);
  expect([outs, requests]).toEqual([{ ...fromPlugin, __provider: "code" }, ["GET /vswitch/5"]]);
  expect(await RobotVSwitch.diff("5", outs, { ...plain, __provider: "newer" })).toEqual({ changes: false });
  expect(await provider.diff("5", VSWITCH, outs, inputs)).toEqual({ changes: false });
});

test("a change that is refused is so within a secret too", async () => {
  const { failures } = await provider.check(VSWITCH, inputs, { ...inputs, vlan: secret(4001) });
  expect(failures).toEqual([{ property: "vlan", reason: expect.stringContaining("it was 4000") }]);
  expect((await provider.check(VSWITCH, inputs, { ...inputs, vlan: secret(4000) })).failures).toEqual([]);
});

test("a refresh reports drift, and a resource that is gone", async () => {
  const machine = { credentials: secret(credentials), serverNumber: 7, name: "node" };
  answers = { "GET /server/7": { server: { server_name: "by-hand" } } };
  expect(await provider.read("7", MACHINE, machine)).toEqual({
    id: "7",
    props: { ...machine, name: "by-hand" },
  });
  expect(await provider.read("5", VSWITCH, state)).toEqual({ id: "", props: state });
});

test("a secret wipeDisksOf is still confirmed by Robot", async () => {
  answers = { "GET /server/7": { server: { server_number: 7, server_ip: "198.51.100.7", status: "ready" } } };
  const install = secret({ wipeDisksOf: "198.51.100.8", generation: 0 });
  await expect(
    provider.create(MACHINE, { credentials: secret(credentials), serverNumber: 7, install }),
  ).rejects.toThrow(/^Robot server 7: .*wipeDisksOf: .*198\.51\.100\.8/s);
  expect(requests).toEqual(["GET /server/7"]);
});

test("a type of a later release is refused, and not dropped from the state", async () => {
  await expect(provider.delete("5", urnOf("Later"), state)).rejects.toThrow(
    "has no resource of the type hetzner-k3s:index:Later. Use the release",
  );
});
