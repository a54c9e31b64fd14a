import { checkNodeFamilies, clusterSettings, Config } from "./config";

test("an agent exits over a server's key, and a server skips what it does not know", () => {
  expect(() => new Config("agent", ["tls-san: x"])).toThrow("flag provided but not defined: -tls-san");
  expect(new Config("server", ["unheard-of: x"]).get("unheard-of")).toBeUndefined();
});

test("a later file replaces a list, and key+ appends to it", () => {
  const config = new Config("server", ["{ disable: [a], tls-san: [a] }", "{ disable: [b], tls-san+: b }"]);
  expect([config.list("disable"), config.list("tls-san")]).toEqual([["b"], ["a", "b"]]);
});

test("a kubelet-arg replaces k3s's own value", () => {
  expect(
    new Config("agent", ["kubelet-arg: node-ip=b"]).flags("kubelet-arg", { "node-ip": "a", v: "1" }),
  ).toEqual(["--v=1", "--node-ip=b"]);
});

test("the node's address families must be the pods'", () => {
  const settings = clusterSettings(
    new Config("server", ["{ cluster-cidr: 'fd00::/56', service-cidr: 'fd01::/112' }"]),
  );
  expect(() => checkNodeFamilies(new Config("agent", ["node-ip: 10.0.0.2"]), settings)).toThrow(
    "must share the same IP version",
  );
});
