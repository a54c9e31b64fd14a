import { readdirSync } from "node:fs";
import { DATA, WAL } from "./world/cluster";
import { passes, refuses } from "./world/expect";
import { failure, FAULTS, Host, STATE } from "./world/host";

const TOKEN = `${DATA}/server/token`;
const VOLUME = "/var/lib/kubelet/pods/1/volumes/data";

/** A control plane with a volume mounted. */
function machine() {
  const host = new Host()
    .write(`${STATE}/owner`, "shop 1\n")
    .write(TOKEN)
    .write(`${WAL}/0.wal`)
    .write(`${DATA}/storage/pvc-1/file`);
  host.write(`${VOLUME}/file`).units = { k3s: "active", "hetzner-k3s-update.timer": "active" };
  let mounts = ["/", VOLUME];
  return host.fake({
    findmnt: () => `${mounts.join("\n")}\n`,
    umount: (args) => (mounts = mounts.filter((target) => target !== args.at(-1))) && "",
    pgrep: () => ({ status: 1 }),
    ip: () => "",
    nft: () => "",
  });
}

const uninstall = (host, ...args) => host.script("robot/uninstall.sh", args);

test("credentials go, and etcd's data and local volumes stay", async () => {
  const host = machine();
  await passes(uninstall(host, "shop 1"));
  expect(
    [TOKEN, STATE, "/var/lib/kubelet", `${DATA}/storage/pvc-1/file`].map((file) => host.has(file)),
  ).toEqual([false, false, false, true]);
  const [aside] = readdirSync(host.path(DATA)).filter((name) => name.startsWith("db-removed-"));
  expect([host.has(`${DATA}/${aside}/etcd/member/wal/0.wal`), host.units]).toEqual([true, {}]);
});

test.each([
  ["another's", (host) => host],
  ["nobody's", (host) => host.remove(`${STATE}/owner`)],
])("a host that is %s by now is left as it is", async (_, arrange) => {
  const host = arrange(machine());
  await passes(uninstall(host, "shop 0"));
  expect([host.calls, host.has(TOKEN)]).toEqual([[], true]);
});

describe("iptables", () => {
  const THEIRS = ["*filter", ":INPUT DROP [0:0]", "-A INPUT -p tcp --dport 22 -j ACCEPT", "COMMIT"];
  const OURS = [":KUBE-SERVICES - [0:0]", "-A INPUT -j KUBE-SERVICES", "-A FORWARD -j FLANNEL-FWD"];

  /** They are k3s's own, as on a host that has none. */
  function withRules(status) {
    const folder = `${DATA}/data/current/bin/aux`;
    return machine()
      .write("/root/rules", `${THEIRS.toSpliced(2, 0, ...OURS).join("\n")}\n`)
      .write(`${folder}/iptables-save`, `#!/bin/sh\ncat rules; exit ${status}`, 0o755)
      .write(`${folder}/iptables-restore`, "#!/bin/sh\ncat >restored", 0o755);
  }

  test("loses Kubernetes's rules, and keeps the others", async () => {
    const host = withRules(0);
    await passes(uninstall(host));
    expect(host.read("/root/restored").split("\n")).toEqual(THEIRS);
  });

  test("is left alone if its rules cannot be listed", async () => {
    const host = withRules(1);
    await passes(uninstall(host));
    expect(host.has("/root/restored")).toBe(false);
  });
});

test("nothing is deleted under a volume that stays mounted", async () => {
  const host = machine().spoil("umount", failure());
  await passes(uninstall(host));
  expect(host.has(`${VOLUME}/file`)).toBe(true);
});

test.each([
  ["cat owner", "fails", "whose node this host is cannot be read"],
  ["systemctl disable", "fails", "k3s could not be stopped"],
  ["mv server/db", "fails", "etcd's data could not be set aside"],
  ...Object.keys(FAULTS).flatMap((fault) => [
    ["systemctl show", fault, "k3s could not be stopped"],
    ["findmnt", fault, "findmnt did not list what is mounted"],
  ]),
])("no data is deleted if `%s` %s", async (call, fault, message) => {
  const host = machine().spoil(call, FAULTS[fault]);
  await refuses(uninstall(host, "shop 1"), message);
  expect([host.has(`${WAL}/0.wal`), host.has(`${VOLUME}/file`)]).toEqual([true, true]);
});

test.each([
  ["a foreign host loses the cluster's SSH keys and sysctls", true],
  ["a Robot server keeps them, since its owner may have no other key", false],
])("%s", async (_, foreign) => {
  const keys = "ssh-ed25519 THEIRS\nssh-ed25519 OURS hetzner-k3s-managed";
  const host = machine()
    .write("/home/an admin/.ssh/authorized_keys", `${keys}\n`)
    .write(`${STATE}/sysctls`, "vm.swappiness = 60\n")
    .fake({
      getent: () => "root:x:0:0::/root:/bin/sh\nadmin:x:1000:1000::/home/an admin:/bin/sh\n",
      sysctl: () => "",
    });
  await passes(uninstall(foreign ? host.write(`${STATE}/foreign`) : host));
  expect([host.read("/home/an admin/.ssh/authorized_keys"), host.called(/^sysctl/).length]).toEqual(
    foreign ? ["ssh-ed25519 THEIRS", 1] : [keys, 0],
  );
});

test("the peers' tunnel goes only if it is the cluster's", async () => {
  const hosts = [machine().write(`${STATE}/access`, "wg-access\n"), machine()];
  for (const host of hosts) await passes(uninstall(host.write("/etc/wireguard/wg-access.key")));
  expect(hosts.map((host) => host.has("/etc/wireguard/wg-access.key"))).toEqual([false, true]);
});

test("a foreign host's other containers keep their networks", async () => {
  const rules = [
    '-A CNI-HOSTPORT-DNAT --comment "name: cbr0" -j CNI-DN-1',
    '-A CNI-HOSTPORT-DNAT --comment "name: podman" -j CNI-DN-2',
  ];
  const folder = `${DATA}/data/current/bin/aux`;
  const host = machine()
    .write(`${STATE}/foreign`)
    .write("/var/lib/cni/networks/cbr0/lock")
    .write("/var/lib/cni/networks/podman/lock")
    .write("/root/rules", `${rules.join("\n")}\n`)
    .write(`${folder}/iptables-save`, "#!/bin/sh\ncat rules", 0o755)
    .write(`${folder}/iptables-restore`, "#!/bin/sh\ncat >restored", 0o755)
    .fake({
      findmnt: () => "/\n/run/netns/cni-ours\n/run/netns/cni-theirs\n",
      ip: (args) => (args.includes("cni-theirs") ? "4711\n" : ""),
      getent: () => "",
    });
  await passes(uninstall(host));
  expect([
    host.called(/^umount/),
    host.read("/root/restored"),
    readdirSync(host.path("/var/lib/cni/networks")),
  ]).toEqual([["umount --lazy /run/netns/cni-ours"], rules[1], ["podman"]]);
});
