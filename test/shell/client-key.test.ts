import { userInfo } from "node:os";
import { CLIENT_KEY } from "../../components/host/steps";
import { passes, refuses, stopsWithoutAnswer } from "./world/expect";
import { Host } from "./world/host";

const KEYS = "/root/.ssh/authorized_keys";
const SUDO_USER = process.getuid() === 0 ? "nobody" : userInfo().username;
const HELD = 'ssh-ed25519 OLD shop\nfrom="192.0.2.1" ssh-rsa THEIRS\n# a comment';

function changing(revoked = ["ssh-ed25519 OLD"]) {
  const host = new Host().write(KEYS, `${HELD}\n`).fake({ getent: () => "root:x:0:0::/root:/bin/bash\n" });
  const run = (input = { accepted: "ssh-ed25519 NEW", revoked }) =>
    host.step(CLIENT_KEY, { input, env: { SUDO_USER } });
  return { host, run, harm: () => (host.read(KEYS) === HELD ? [] : ["the keys"]) };
}

test("the new key is added once, the old one goes only when it is revoked, and all else stays", async () => {
  const { host, run } = changing([]);
  await passes(run());
  await passes(run());
  expect(host.read(KEYS)).toBe(`${HELD}\nssh-ed25519 NEW hetzner-k3s-deployer`);
  await passes(run({ accepted: "ssh-ed25519 NEW", revoked: ["ssh-ed25519 OLD", "ssh-ed25519 NEW"] }));
  expect(host.read(KEYS)).toBe(
    'from="192.0.2.1" ssh-rsa THEIRS\n# a comment\nssh-ed25519 NEW hetzner-k3s-deployer',
  );
});

test("a key that is both accepted and revoked keeps its line as it is", async () => {
  const { run, harm } = changing();
  await passes(run({ accepted: "ssh-ed25519 OLD", revoked: ["ssh-ed25519 OLD"] }));
  expect(harm()).toEqual([]);
});

test("the file is never left without a key", async () => {
  const { host, run, harm } = changing();
  host.spoil("jq client-key.jq", {});
  await refuses(run(), "no key would be left");
  expect(harm()).toEqual([]);
});

stopsWithoutAnswer(["jq client-key.jq", "getent"], changing);
stopsWithoutAnswer(["cat authorized_keys"], changing, ["fails"]);
