import { Stack } from "../../lab/stack";
import { describeInLab, serverUrn, up } from "../harness";
import { POOL, rootConfig, serversOf } from "../root-stack";

describeInLab("a dead worker with a volume and a floating IP", (context) => {
  test("its replacement gets both, with the volume's data", async () => {
    const { lab } = context;
    const workers = {
      eu: { ...POOL, volumes: { data: { size: 10, mountPath: "/srv/data", reclaimPolicy: "Delete" } } },
    };
    const floatingIps = { web: { pool: "eu", location: "fsn1" } };
    const stack = await Stack.create(
      lab,
      ".",
      "test",
      rootConfig({ workers, floatingIps, ccm: { enabled: false } }),
    );
    await up(stack);
    const [{ name, id: old }] = await serversOf(lab, "eu");
    await lab.onServer(name, "echo precious >/srv/data/file; sync --file-system /srv/data");
    await lab.power(name, "poweroff");

    await up(stack, "--replace", await serverUrn(stack, name));
    const [{ id }] = await serversOf(lab, "eu");
    const [{ ip, server }] = await lab.cloud.list("floating_ips");
    expect([id === old, server, await lab.onServer(name, "cat /srv/data/file")]).toEqual([
      false,
      id,
      "precious",
    ]);
    expect(await lab.onServer(name, "ip address show dev lo")).toContain(`${ip}/32`);
    await up(stack, "--refresh", "--expect-no-changes");
  });
});
