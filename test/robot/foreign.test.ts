import { hostLifecycle } from "../../components/foreign/lifecycle";
import { execute, runStep, Unreachable } from "../../components/host/ssh";
import { firewallLifecycle } from "../../components/robot/firewall-lifecycle";
import { inspect } from "../../components/robot/inspect";
import { machineLifecycle } from "../../components/robot/machine-lifecycle";

jest.mock("../../components/robot/inspect");
jest.mock("../../components/host/ssh", () => ({
  ...jest.requireActual("../../components/host/ssh"),
  execute: jest.fn(),
  runStep: jest.fn(),
}));

const warn = jest.spyOn(console, "warn").mockImplementation(() => undefined);
beforeEach(() => jest.resetAllMocks());

const ssh = { address: "198.51.100.7", privateKey: "key", hostKey: "ssh-ed25519 AAAA" };
const needs = {
  ranges: [],
  ports: [],
  nodePorts: "30000-32767",
  path: { address: "203.0.113.1", mtu: 1420 },
};
const inputs = { name: "shop-host-gpu", owner: "shop 1234", ssh, needs };
const CLEAN = {
  machineId: "m",
  owner: "",
  k3s: "absent",
  system: "debian",
  routes: [],
  links: [],
  listening: [],
};

function host(facts, path = '{"mtu": 1480}') {
  inspect.mockResolvedValue({ ...CLEAN, ...facts });
  execute.mockResolvedValue(path);
}

describe("a foreign host", () => {
  test.each([
    ["a clean one", {}],
    [
      "a Raspberry Pi that is set up for it",
      { architecture: "arm64", cmdline: "cgroup_disable=memory cgroup_enable=memory" },
    ],
    ["one that a failed update left claimed", { owner: "shop 1234 shop-host-gpu earlier", k3s: "running" }],
  ])("%s is taken over", async (_, facts) => {
    host(facts);
    const { id, claim } = await hostLifecycle.apply(inputs);
    expect([id, claim]).toEqual(["m", expect.stringMatching(/^shop 1234 shop-host-gpu [\da-f-]{36}$/)]);
    expect(runStep.mock.calls.map((call) => call[3])).toEqual([{ owner: claim, foreign: true }]);
  });

  test.each([
    [{ k3s: "stopped" }, undefined, "It has another k3s"],
    [{ architecture: "armhf" }, undefined, "Its architecture is armhf"],
    [{ cmdline: "quiet cgroup_disable=memory" }, undefined, "has disabled the memory cgroup"],
    [{ owner: "store 5678 store-host-gpu x" }, undefined, "another stack's cluster (store)"],
    [{ owner: "shop 1234 shop-host-old x" }, undefined, "under another name"],
    [{}, '{"mtu": 1400}', "is 1400, and the mesh needs"],
    [{}, "Welcome!", "printed no JSON object"],
  ])("with %j and the path %s, it is not touched", async (facts, path, message) => {
    host(facts, path);
    await expect(hostLifecycle.apply(inputs)).rejects.toThrow(message);
    expect(runStep).not.toHaveBeenCalled();
  });

  test("at a new address it must be the system that joined, unless it is down", async () => {
    const olds = { ...inputs, result: { id: "m", claim: "ours" } };
    host({ owner: "" });
    await expect(hostLifecycle.apply(inputs, olds)).rejects.toThrow("is not the one that joined");
    host({ owner: "ours" });
    expect(await hostLifecycle.apply(inputs, olds)).toBe(olds.result);
    inspect.mockRejectedValue(new Unreachable("down"));
    expect([await hostLifecycle.apply(inputs, olds), runStep.mock.calls]).toEqual([olds.result, []]);
  });

  test("letting it go names its claim, and an unreachable one only warns", async () => {
    execute.mockRejectedValue(new Unreachable("down"));
    await hostLifecycle.remove({ ...inputs, result: { id: "m", claim: "the claim" } });
    expect([execute.mock.calls[0][1], warn.mock.calls[0][0]]).toEqual([
      expect.stringMatching(/hetzner-k3s-uninstall' 'the claim'$/),
      expect.stringContaining("its credentials are still on shop-host-gpu"),
    ]);
  });
});

test("a closed mesh's Robot coordinator is let go through the tunnel, which that ends, and then asked at its main address", async () => {
  execute.mockRejectedValueOnce(new Error("the connection was lost")).mockResolvedValue("");
  await machineLifecycle.remove({
    ssh,
    tunnelAddress: "10.64.0.2",
    result: { name: "a", address: ssh.address, claim: "c" },
  });
  expect([execute.mock.calls.map(([{ address }]) => address), warn.mock.calls]).toEqual([
    ["10.64.0.2", ssh.address],
    [],
  ]);
});

describe("a host's firewall, when the way to it changes", () => {
  const olds = { node: "a", hostId: "m", ssh, ruleset: "open", result: { digest: "old" } };
  const rerouted = { ...olds, ssh: { ...ssh, bastion: { ...ssh, address: "10.64.0.2" } } };

  test("is left alone if its rules stay", async () => {
    expect([await firewallLifecycle.apply(rerouted, olds), runStep.mock.calls]).toEqual([olds.result, []]);
  });

  test("is opened through the bastion's public address, for whoever has lost the tunnel", async () => {
    runStep.mockRejectedValueOnce(new Unreachable("dropped")).mockResolvedValue({ digest: "new" });
    await firewallLifecycle.apply(olds, {
      ...rerouted,
      ruleset: "closed",
      bastionPublicAddress: "203.0.113.2",
    });
    expect(runStep.mock.calls.map(([target]) => target.bastion?.address)).toEqual([
      undefined,
      "203.0.113.2",
      undefined,
    ]);
  });

  test("gets new rules over the earlier way, and keeps them only over the new one", async () => {
    runStep.mockRejectedValueOnce(new Unreachable("dropped")).mockResolvedValue({ digest: "new" });
    await firewallLifecycle.apply({ ...rerouted, ruleset: "closed" }, olds);
    expect(
      runStep.mock.calls.map(([target, , , { action }]) => [action, target.bastion !== undefined]),
    ).toEqual([
      ["try", true],
      ["try", false],
      ["keep", true],
    ]);
  });
});
