/** One short case of what test/e2e/rotation has in depth. */
import { Stack } from "../../lab/stack";
import { cli, describeInLab, failingUp, getJson, isReady, up } from "../harness";
import { namesIn, POOL, rootConfig } from "../root-stack";
import * as check from "../rotation/tools";

describeInLab("rotating every key in one update", (context) => {
  const spec = { workers: { w: POOL }, ccm: { enabled: false } };
  const maintenance = {
    sshKeyGeneration: 1,
    wireGuardKeyGeneration: 1,
    tokenGeneration: 1,
    encryptionKeyGeneration: 1,
  };
  let lab, stack, server, old;

  test("no old credential works afterwards", async () => {
    ({ lab } = context);
    stack = await Stack.create(lab, ".", "test", rootConfig(spec));
    await up(stack);
    const { sshPrivateKey } = await stack.outputs();
    const names = await namesIn(lab, "main", "w");
    [server] = names;
    const meshKeys = await check.expectWholeMesh(lab, names);
    old = await check.serverToken(lab, server);
    await stack.kubectl(["create", "secret", "generic", "before"]);

    stack.configure(rootConfig({ ...spec, maintenance }));
    await up(stack);
    for (const { name, public_net } of await lab.servers())
      expect(await check.acceptsKey(lab, name, public_net.ipv4.ip, sshPrivateKey)).toBe(false);
    expect((await check.expectWholeMesh(lab, names)).filter((key) => meshKeys.includes(key))).toEqual([]);
    expect(await check.acceptsToken(lab, server, old)).toBe(false);
    const { stored, held } = await check.encryptionKeys(lab, server);
    expect([stored, held]).toEqual([held, [expect.stringMatching(/^aescbckey-/)]]);
  });

  test("the snapshot from before is restored with its token's generation, which `snapshots` knows", async () => {
    await stack.kubectl(["create", "secret", "generic", "later"]);
    const { snapshots } = JSON.parse((await cli(lab, stack, ["snapshots", "--json"])).stdout);
    expect(snapshots.map(({ tokenGeneration }) => tokenGeneration)).toEqual([0, 1]);
    const { restore } = JSON.parse(
      (await cli(lab, stack, ["snapshots", "restore", snapshots[0].name, "--json"])).stdout,
    );
    expect(restore).toMatchObject({ snapshot: snapshots[0].name, tokenGeneration: 0 });

    // The key for Secrets would be rotated again, which the first test has shown.
    const kept = { ...maintenance, encryptionKeyGeneration: 0 };
    stack.configure(rootConfig({ ...spec, maintenance: kept, restore: { snapshot: restore.snapshot } }));
    expect(await failingUp(stack)).toContain("restore.tokenGeneration");
    stack.configure(rootConfig({ ...spec, maintenance: kept, restore }));
    await up(stack);
    await stack.outputs();
    expect((await getJson(stack, "secrets")).items.map(({ metadata }) => metadata.name)).toEqual(["before"]);
    expect((await getJson(stack, "nodes")).items.filter(isReady)).toHaveLength(2);
    expect(await check.acceptsToken(lab, server, old)).toBe(false);
  });
});
