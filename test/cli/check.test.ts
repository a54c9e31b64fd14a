import { stringify } from "yaml";
import { newWorld, onLoopback, s3Error, TOKEN } from "../checks/world";
import { POOL, ROBOT, spec } from "../plan/specs";
import { cli, pulumiThatPrints, scratchFolder } from "./run";

const write = scratchFolder();

function check(world, name, content, { flags = [], env = {} } = {}) {
  return onLoopback(world, (url) =>
    cli(["check", write(name, stringify(content(url))), ...flags], {
      env: {
        PATH: "/nonexistent",
        HCLOUD_ENDPOINT: `${url}/v1`,
        ROBOT_ENDPOINT: url,
        HCLOUD_TOKEN: TOKEN,
        ...env,
      },
    }),
  );
}

describe("check", () => {
  test("lists each check, and exits with 0 when one could not be made", async () => {
    const world = newWorld({ intercept: ({ pathname }) => (pathname.endsWith("/k3s") ? null : undefined) });
    const { status, stdout } = await check(world, "spec.yaml", (mirror) => spec({ k3s: { mirror } }));
    expect(stdout).toMatch(/^stock +passed$.*^download +not checked$.*^backups +not needed$/ms);
    expect(status).toBe(0);
  });

  test("exits with 1 for what would stop an update, and gives its line, or JSON", async () => {
    const content = (mirror) => spec({ k3s: { mirror }, workers: { eu: { ...POOL, serverType: "cax11" } } });
    expect(await check(newWorld(), "spec.yaml", content)).toMatchObject({
      status: 1,
      stdout: expect.stringMatching(/^error: \S+spec.yaml:\d+: workers.eu.serverType: "cax11" is sold out/m),
    });
    const { ok, checks } = JSON.parse(
      (await check(newWorld(), "spec.yaml", content, { flags: ["--json"] })).stdout,
    );
    expect([ok, checks.filter(({ status }) => status === "error")]).toMatchObject([
      false,
      [{ check: "stock", findings: [{ severity: "error", path: "workers.eu.serverType" }] }],
    ]);
  });

  test("exits with 2 for an invalid spec, and asks nobody", async () => {
    const world = newWorld();
    const { status } = await check(world, "spec.yaml", (mirror) => spec({ k3s: { mirror }, wrokers: {} }));
    expect([status, world.requests]).toEqual([2, []]);
  });

  describe("with a stack's encrypted values", () => {
    const secure = { secure: "v1:ciphertext" };
    const stack = (url) => ({
      config: {
        "hetzner-k3s:cluster": spec({
          k3s: { mirror: url },
          robot: { user: "user", password: secure, servers: { metal: ROBOT } },
          backups: { endpoint: url, bucket: "etcd", accessKey: secure, secretKey: secure },
        }),
      },
    });

    test("sends none that it cannot decrypt", async () => {
      const world = newWorld();
      const env = { ROBOT_PASSWORD: "of another account" };
      const { status, output } = await check(world, "Pulumi.prod.yaml", stack, { env });
      expect(output).toContain("the stack's secrets were not read: pulumi is not on the PATH");
      expect([status, world.requests.filter((request) => /\/(server|etcd)$/.test(request))]).toEqual([0, []]);
    });

    test("says what is wrong with one", async () => {
      const decrypted = { backups: { accessKey: "access", secretKey: "secret" } };
      const { PATH } = pulumiThatPrints(write, {
        "hetzner-k3s:cluster": { value: JSON.stringify(decrypted) },
      });
      const intercept = ({ pathname }) =>
        pathname === "/etcd" ? s3Error(403, "SignatureDoesNotMatch") : undefined;
      const { stdout } = await check(newWorld({ intercept }), "Pulumi.prod.yaml", stack, { env: { PATH } });
      expect(stdout).toMatch(/prod.yaml:\d+: backups.secretKey: \S+ refuses this secret key/);
    });

    test.each([
      [[401, ""], 1],
      [[403, { error: { code: "RATE_LIMIT_EXCEEDED" } }], 0],
    ])("has Pulumi decrypt them, and asks Robot once when it answers %j", async (answer, exit) => {
      const decrypted = {
        robot: { password: "plain" },
        backups: { accessKey: "access", secretKey: "secret" },
      };
      const { PATH, ...pulumi } = pulumiThatPrints(write, {
        "hcloud:token": { value: TOKEN },
        "hetzner-k3s:cluster": { value: JSON.stringify(decrypted) },
      });
      const sent = [];
      const intercept = ({ pathname }, _, authorization) => {
        sent.push(`${pathname} ${authorization}`);
        return pathname === "/server" ? answer : undefined;
      };
      const env = { PATH, HCLOUD_TOKEN: "" };
      const { status } = await check(newWorld({ intercept }), "Pulumi.prod.yaml", stack, { env });
      expect(pulumi.arguments()).toBe("config --json --show-secrets --stack=prod --non-interactive");
      expect(sent.filter((line) => line.startsWith("/server "))).toEqual([
        `/server Basic ${btoa("user:plain")}`,
      ]);
      expect(sent).toContain(`/v1/locations Bearer ${TOKEN}`);
      expect(sent).toContainEqual(expect.stringMatching(/^\/etcd AWS4-HMAC-SHA256 Credential=access\//));
      expect(status).toBe(exit);
    });
  });
});
