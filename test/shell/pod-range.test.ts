import { passes, stopsWithoutAnswer } from "./world/expect";
import { join, joined } from "./world/install";

const FLANNEL = { config: { "flannel-iface": "wg-mesh" } };
const pod = (name, ip, spec = {}) => ({
  metadata: { namespace: "shop", name },
  spec,
  status: { phase: "Running", podIPs: [{ ip }] },
});

/** A worker whose bridge has 10.128.3.1, and whose Node has these CIDRs. */
async function withBridge(podCIDRs, settings = FLANNEL) {
  const { host, cluster } = await joined("w1", settings);
  host.mkdir("/sys/class/net/cni0").fake({
    ip: (args) => (args.includes("show") ? JSON.stringify([{ addr_info: [{ local: "10.128.3.1" }] }]) : ""),
  });
  cluster.node("w1").spec.podCIDRs = podCIDRs;
  cluster.pods = [
    pod("old", "10.128.3.7"),
    pod("new", "10.128.31.2"),
    pod("own", "10.128.3.9", { hostNetwork: true }),
  ];
  const harm = () =>
    host.calls.flatMap((call) => /delete pod \S+|route flush .+|link delete \S+/.exec(call)?.[0] ?? []);
  return { host, harm, run: () => join(host, settings) };
}

const MOVED = ["fd00::/64", "10.128.31.0/24"];

test("a Node with another pod CIDR loses its bridge, the route to that CIDR's last node, and the pods with the earlier addresses", async () => {
  const { host, run, harm } = await withBridge(MOVED);
  await passes(run());
  expect(harm()).toEqual(["delete pod old", "route flush exact 10.128.31.0/24", "link delete cni0"]);
  // Also where no step runs, as when k3s has restarted by itself.
  host.calls = [];
  await passes(host.script("k3s/update.sh", [], { env: { NODE_NAME: "w1" } }));
  expect(harm()).toEqual(["delete pod old", "route flush exact 10.128.31.0/24", "link delete cni0"]);
});

test.each([
  ["the same pod CIDR", ["10.128.3.0/24"], FLANNEL],
  ["no pod CIDR yet", undefined, FLANNEL],
  ["a bridge of another CNI's", MOVED, {}],
])("one with %s keeps both", async (_, cidrs, settings) => {
  const { run, harm } = await withBridge(cidrs, settings);
  await passes(run());
  expect(harm()).toEqual([]);
});

stopsWithoutAnswer(["ip address show", "k3s get pods"], () => withBridge(MOVED), ["answers rubbish"]);
