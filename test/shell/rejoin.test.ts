import { ca, DATA, ENTRY, SILENT, urlOf } from "./world/cluster";
import { passes } from "./world/expect";
import { FAULTS, STATE } from "./world/host";
import { join, joined, restartsOf } from "./world/install";

const BALANCER = `${DATA}/agent/etc/k3s-agent-load-balancer.json`;

/** A worker that joined `b`, has seen `b`, `c` and `d`, and is left with `b` and `c`. Only `d` runs. */
async function cutOff() {
  const { host, cluster } = await joined("w1");
  host.write(`${DATA}/agent/server-ca.crt`, ca("shop"));
  const lists = (...names) =>
    host.write(
      BALANCER,
      JSON.stringify({ ServerURL: urlOf("b"), ServerAddresses: names.map((name) => `${name}.test:6443`) }),
    );
  const run = () => host.script("k3s/update.sh", [], { env: { NODE_NAME: "w1" } });
  lists("b", "c", "d");
  await passes(run());
  lists("c");
  Object.assign(cluster.servers, { [urlOf("b")]: SILENT, [urlOf("c")]: SILENT, [urlOf("d")]: ca("shop") });
  const entry = () => JSON.parse(host.read(ENTRY)).server;
  async function expectLeftAlone() {
    host.calls = [];
    const { status, stderr } = await run();
    expect([status, restartsOf(host), entry()]).toEqual([0, [], urlOf("b")]);
    return stderr;
  }
  return { host, cluster, lists, run, entry, expectLeftAlone };
}

test("a worker that k3s has left with only deleted control planes is restarted to join one that it knew", async () => {
  const { host, run, entry } = await cutOff();
  const { stderr } = await run();
  expect(stderr).toContain(`it is restarted to join the one at ${urlOf("d")}`);
  expect([entry(), restartsOf(host)]).toEqual([urlOf("d"), ["systemctl restart --no-block k3s-agent"]]);
});

test("so is one that has started again, and waits for a control plane", async () => {
  const { host, run, entry } = await cutOff();
  host.units["k3s-agent"] = "activating";
  await passes(run());
  expect([entry(), restartsOf(host).length]).toEqual([urlOf("d"), 1]);
});

test("a host that has taken over a deleted control plane's address does not hold it back", async () => {
  const { cluster, run, entry } = await cutOff();
  cluster.servers[urlOf("c")] = ca("other");
  await passes(run());
  expect(entry()).toBe(urlOf("d"));
});

describe("a worker is left alone", () => {
  test.each(["b", "c"])("while %s, which k3s knows, still answers", async (name) => {
    const { cluster, expectLeftAlone } = await cutOff();
    cluster.servers[urlOf(name)] = ca("shop");
    await expectLeftAlone();
  });

  test("while no control plane answers", async () => {
    const { cluster, expectLeftAlone } = await cutOff();
    cluster.servers[urlOf("d")] = SILENT;
    await expectLeftAlone();
  });

  test("if what answers is of another cluster", async () => {
    const { cluster, expectLeftAlone } = await cutOff();
    cluster.servers[urlOf("d")] = ca("other");
    await expectLeftAlone();
  });

  test("if k3s has been stopped there", async () => {
    const { host, expectLeftAlone } = await cutOff();
    host.units["k3s-agent"] = "inactive";
    await expectLeftAlone();
  });

  test.each(Object.keys(FAULTS))("if systemd %s", async (fault) => {
    const { host, expectLeftAlone } = await cutOff();
    host.spoil("systemctl show k3s-agent", FAULTS[fault]);
    expect(await expectLeftAlone()).toContain("systemd did not say");
  });

  test.each(["", '{"ServerURL": "https://b.te', "{}"])("if k3s's list reads %j", async (text) => {
    const { host, expectLeftAlone } = await cutOff();
    host.write(BALANCER, text);
    await expectLeftAlone();
    expect(host.called(/get configmap hetzner-k3s-runtime/)).toHaveLength(1);
  });

  test("after a restore, which may have left a control plane on other data", async () => {
    const { host, cluster, expectLeftAlone } = await cutOff();
    cluster.servers[urlOf("b")] = ca("shop");
    await passes(join(host, { restore: { id: "monday" } }));
    cluster.servers[urlOf("b")] = SILENT;
    await expectLeftAlone();
  });
});

test("a worker remembers the last 15 control planes, and asks none while k3s knows them all", async () => {
  const { host, lists, run } = await cutOff();
  const names = Array.from({ length: 14 }, (_, at) => `n${at}`);
  lists(...names);
  host.calls = [];
  await passes(run());
  expect(host.read(`${STATE}/k3s/known-servers`).split("\n")).toEqual([...names, "b"].map(urlOf));
  expect(host.called(/^curl/)).toEqual([]);
});
