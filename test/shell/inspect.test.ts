import { readFacts } from "../../components/robot/inspect";
import { CLAIM, INSPECT } from "../../components/robot/steps";
import { passes } from "./world/expect";
import { FAULTS, Host } from "./world/host";

function machine() {
  return new Host()
    .write("/etc/machine-id", `${"a".repeat(32)}\n`)
    .write("/etc/os-release", "NAME=Debian\nID=debian\n")
    .fake({
      ss: () => "tcp LISTEN 0 128 0.0.0.0:22 0.0.0.0:*\n",
      ip(args) {
        if (args.includes("route")) return args.includes("-4") ? '[{"dst": "default", "dev": "eth0"}]' : "[]";
        return args.includes("link")
          ? '[{"ifname": "eth0"}]'
          : "2: eth0    inet6 2001:db8::2/64 scope global\n";
      },
    });
}

async function inspect(host) {
  const running = host.script(INSPECT.script);
  await passes(running);
  return readFacts("a", (await running).stdout);
}

test("it describes a host, and later whose it is", async () => {
  const host = machine();
  expect(await inspect(host)).toEqual({
    machineId: "a".repeat(32),
    owner: "",
    k3s: "absent",
    system: "debian",
    architecture: "amd64",
    routes: [{ dst: "default", dev: "eth0" }],
    ipv6: ["2001:db8::2"],
    links: [{ ifname: "eth0" }],
    listening: ["tcp 0.0.0.0:22"],
  });
  await passes(host.step(CLAIM, { settings: { owner: "shop 1" } }));
  expect(await inspect(host.write("/usr/local/bin/k3s"))).toMatchObject({ owner: "shop 1", k3s: "stopped" });
});

describe("a k3s counts as running, so that its disks are not wiped", () => {
  test.each([
    ["k3s", "active"],
    ["k3s-agent", "active"],
    ["k3s", "activating"],
  ])("if %s is %s", async (unit, state) => {
    const host = machine();
    host.units[unit] = state;
    expect(await inspect(host)).toMatchObject({ k3s: "running" });
  });

  test.each(["answers rubbish", "answers nothing"])("if systemctl %s", async (fault) => {
    expect(await inspect(machine().spoil("systemctl", FAULTS[fault]))).toMatchObject({ k3s: "running" });
  });
});

test.each([
  ...["systemctl", "cat owner", "ss", "ip address"].map((call) => [call, "fails"]),
  ...["ss", "ip address"].map((call) => [call, "answers rubbish"]),
  ...["cat machine-id", "ip -4 route", "ip link"].flatMap((call) =>
    Object.keys(FAULTS).map((fault) => [call, fault]),
  ),
])("there are no facts if `%s` %s", async (call, fault) => {
  const host = machine().write("/var/lib/hetzner-k3s/owner", "other 1\n").spoil(call, FAULTS[fault]);
  await expect(inspect(host)).rejects.toThrow(/The script ended with 1|printed no valid/);
});
