import { DATA, ENTRY, remember, VERSION, WAL } from "./world/cluster";
import { passes, refuses } from "./world/expect";
import { FAULTS, Host, STATE } from "./world/host";

/** The first control plane, which has run before. */
function first() {
  const host = remember(new Host(), { "ran-version": VERSION })
    .mkdir(WAL)
    .write(ENTRY, '{"cluster-init": true}');
  return host.fake({ ip: () => "5: wg-mesh    inet 10.0.0.1/10 scope global wg-mesh\n" });
}

function start(host, role = "server") {
  const env = {
    NODE_ROLE: role,
    NODE_IPS: "10.0.0.1",
    NODE_INTERFACE: "wg-mesh",
    FALLBACK_RESOLVERS: "192.0.2.53",
  };
  return host.script("k3s/before-start.sh", [], { env });
}

test("k3s starts with three resolvers that pods can reach, or else the fallback", async () => {
  const host = first();
  await passes(start(host));
  expect(host.read("/etc/rancher/k3s/resolv.conf")).toBe("nameserver 192.0.2.53");
  const lines = (...addresses) => addresses.map((address) => `nameserver ${address}`).join("\n");
  host.write(
    "/etc/resolv.conf",
    lines("127.0.0.53", "2001:db8::1", "192.0.2.1", "192.0.2.2", "192.0.2.3", "192.0.2.4"),
  );
  await passes(start(host));
  expect(host.read("/etc/rancher/k3s/resolv.conf")).toBe(lines("192.0.2.1", "192.0.2.2", "192.0.2.3"));
});

test.each([
  ["in the middle of a restore", (host) => host.write(`${STATE}/k3s/restoring`), "a restore was begun here"],
  [
    "after it was removed from etcd",
    (host) => host.write(`${DATA}/server/db/etcd/tombstone`),
    "was removed from etcd",
  ],
  ["with an emptied datastore", (host) => host.remove(WAL), "will not bootstrap a new cluster"],
  [
    "with neither a datastore nor an entry",
    (host) => host.remove(WAL).remove(ENTRY),
    "will not bootstrap a new cluster",
  ],
])("k3s does not start %s", (_, arrange, message) => refuses(start(arrange(first())), message));

test("with no datastore, a worker starts, and so does a control plane that has a server to join", async () => {
  await passes(start(first().remove(WAL), "agent"));
  await passes(start(first().remove(WAL).write(ENTRY, '{"server": "https://b.test:6443"}')));
});

test.each(Object.keys(FAULTS))("k3s does not start if ip %s", (fault) =>
  refuses(start(first().spoil("ip", FAULTS[fault])), "wg-mesh has not got the address 10.0.0.1"),
);

test("around a rotation, each start tries the next token; and otherwise k3s's files are left alone", async () => {
  const [dropIn, passwords] = ["/etc/rancher/k3s/config.yaml.d/15-token.yaml", `${DATA}/server/cred/passwd`];
  const config = (token) => JSON.stringify({ token });
  const host = first();
  host.write("/etc/rancher/k3s/config.yaml", config("old")).write(passwords).restarts = 1;
  await passes(start(host));
  expect([host.has(dropIn), host.has(passwords)]).toEqual([false, true]);
  host.write(`${STATE}/k3s/token-unsettled`, config("new") + config("old"));
  const tried = [];
  for (host.restarts of [0, 1, 2]) {
    await passes(start(host));
    tried.push(host.has(dropIn) && JSON.parse(host.read(dropIn)).token);
  }
  expect([tried, host.has(passwords)]).toEqual([[false, "new", false], false]);
});
