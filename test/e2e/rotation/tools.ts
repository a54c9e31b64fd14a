/** Ways to tell whether a credential still works. */
import { eventually } from "../../lab/run";
import { kill, ssh } from "../harness";

/** Kills an update once `reached` is true. */
export async function killWhen(lab, stack, reached) {
  const running = stack.attempt(["up", "--yes", "--skip-preview"]);
  const early = await Promise.race([
    eventually("the moment", reached, 240).then(() => undefined),
    running.then(({ output }) => output),
  ]);
  expect(early).toBeUndefined();
  await kill(lab, stack, running);
}

/** With OpenSSH, at a server's public address. */
export async function acceptsKey(lab, on, address, privateKey) {
  const knownHosts = `${address} ${await lab.onServer(on, "cat /etc/ssh/ssh_host_ed25519_key.pub")}\n`;
  const { status, output } = await ssh(lab, { privateKey, knownHosts }, address, "true");
  if (status !== 0) expect(output).toContain("Permission denied");
  return status === 0;
}

/** How many keys may log in as root. */
export async function keyCount(lab, on) {
  return Number(await lab.onServer(on, "grep -c ssh-ed25519 /root/.ssh/authorized_keys"));
}

export const meshKey = (lab, on) => lab.onServer(on, "wg show wg-mesh public-key");

/** Each member has exactly the others' keys as its peers, and reaches each of them. Returns the keys. */
export async function expectWholeMesh(lab, members) {
  const keys = await Promise.all(members.map((on) => meshKey(lab, on)));
  const addresses = await Promise.all(
    members.map((on) =>
      lab.onServer(on, "sed -n s/^ADDRESS=//p /var/lib/hetzner-k3s/mesh/wg-mesh/environment"),
    ),
  );
  for (const [at, on] of members.entries()) {
    await eventually(`the peers of ${on}`, async () => {
      const peers = (await lab.onServer(on, "wg show wg-mesh peers")).split("\n");
      expect(peers.sort()).toEqual(keys.toSpliced(at, 1).sort());
      return true;
    });
    for (const address of addresses)
      await lab.onServer(on, `timeout 20 bash -c ': </dev/tcp/${address}/10250'`);
  }
  return keys;
}

export const serverToken = (lab, on) => lab.onServer(on, "jq -r .token /etc/rancher/k3s/config.yaml");

/** k3s checks the token before it refuses a GET. */
export async function acceptsToken(lab, on, token) {
  const call = `curl -sk -o /dev/null -w '%{http_code}' -u server:${token} https://127.0.0.1:6443/v1-k3s/token`;
  const status = await lab.onServer(on, call);
  expect(["405", "401"]).toContain(status);
  return status === "405";
}

/** The names of the keys with which the Secrets in etcd are encrypted, and of those that the API server has. */
export async function encryptionKeys(lab, on) {
  const stored = await lab.onServer(
    on,
    "/opt/lab/tools/bin/etcdctl get /registry/secrets/ --prefix --print-value-only | grep -aoP 'k8s:enc:aescbc:v1:\\Kaescbckey(-[0-9T:.-]+Z)?' | sort -u",
  );
  const held = await lab.onServer(
    on,
    "jq -r '..|.name? // empty' /var/lib/rancher/k3s/server/tls/encryption.json",
  );
  return { stored: stored.split("\n"), held: held.split("\n") };
}
