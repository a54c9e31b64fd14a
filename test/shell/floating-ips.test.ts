import { CONFIGURE_FLOATING_IPS } from "../../components/floating/steps";
import { TUNNEL_UP } from "../../components/mesh/steps";
import { passes } from "./world/expect";
import { MEMBER, member } from "./world/mesh";

test("addresses come, change, outlast a boot, go, and are back when they are put back", async () => {
  const held = new Set(["127.0.0.1/8"]);
  const host = member().fake({
    getent: () => "root:x:0:0::/root:/bin/bash\n",
    ip(args) {
      if (args[0] === "-oneline") return held.has(args.at(-1)) ? "1: lo\n" : "";
      if (args[0] === "address") held[args[1] === "delete" ? "delete" : "add"](args[2]);
      return "";
    },
  });
  const setUp = (floatingIps) => {
    const setup = { authorizedKeys: [], packages: [], sysctls: {}, securityUpdates: false, floatingIps };
    return passes(host.step(TUNNEL_UP, { settings: { ...MEMBER, setup } }));
  };
  const configure = (addresses) => passes(host.step(CONFIGURE_FLOATING_IPS, { settings: { addresses } }));

  await setUp(["six", "web"]);
  await configure({ web: "192.0.2.1", six: "2001:db8::1" });
  await configure({ web: "192.0.2.2", six: "2001:db8::1" });
  expect(held).toEqual(new Set(["127.0.0.1/8", "192.0.2.2/32", "2001:db8::1/128"]));
  await setUp();
  expect([...held]).toEqual(["127.0.0.1/8"]);
  await setUp(["web"]);
  expect([...held]).toEqual(["127.0.0.1/8", "192.0.2.2/32"]);
  await setUp(["edge"]);
  await configure({ edge: "192.0.2.2" });
  held.clear();
  await passes(host.script("floating/boot.sh"));
  expect([...held]).toEqual(["192.0.2.2/32"]);
});
