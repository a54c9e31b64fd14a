import { nftRuleset, portsRuleset } from "../../../components/plan/network/nftables";

test("what a CNI has addressed to a pod already passes the host firewall, only if its ranges are given", () => {
  const lines = (podCidrs) =>
    nftRuleset([], podCidrs)
      .split("\n")
      .map((line) => line.trim());
  expect(lines(["10.128.0.0/12", "fd00:1::/52"]).slice(-6, -3)).toEqual([
    "ip daddr 10.128.0.0/12 accept",
    "ip6 daddr fd00:1::/52 accept",
    "drop",
  ]);
  expect(lines().join()).not.toContain("daddr");
});

test("a foreign host believes a pod's address only on the CNI's own interfaces", () => {
  const cidrs = { nodeCidrs: [], podCidrs: ["10.128.0.0/12"], serviceCidrs: [] };
  expect(portsRuleset([], [], cidrs, "flannel").match(/\S.* saddr .*/g)).toEqual([
    'iifname "cni0" ip saddr 10.128.0.0/12 accept',
    'iifname "flannel*" ip saddr 10.128.0.0/12 accept',
  ]);
});
