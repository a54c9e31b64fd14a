/** What people use from outside: WireGuard and a port scanner. */
import { generateKeyPairSync } from "node:crypto";
import { writeFileSync } from "node:fs";
import path from "node:path";
import { eventually, stdoutOf } from "../../lab/run";
import { getJson, isReady } from "../harness";

export function newPeerKey() {
  const { d, x } = generateKeyPairSync("x25519").privateKey.export({ format: "jwk" });
  const [privateKey, publicKey] = [d, x].map((part) => Buffer.from(part, "base64url").toString("base64"));
  return { privateKey, publicKey };
}

/** The two clients share the folder of WireGuard's sockets, so each has an interface of its own. */
async function wgQuick(lab, client, verb) {
  // Without the kernel's WireGuard it leaves a process behind, which would hold a pipe open.
  const script = `WG_QUICK_USERSPACE_IMPLEMENTATION=$(command -v wireguard-go wireguard | head -n 1) \\
    wg-quick ${verb} "$PWD/${client}.conf" >${client}.log 2>&1 </dev/null; status=$?; cat ${client}.log; exit $status`;
  return lab.attempt(client, ["bash", "-c", script]);
}

export const disconnect = (lab, client) => wgQuick(lab, client, "down");

/** As the manual says. `edit` is for a peer who wants more than it was given. */
export async function connect(lab, client, { config }, { privateKey }, edit = (text) => text) {
  await disconnect(lab, client);
  const text = edit(config.replace(/^# PrivateKey.*/m, `PrivateKey = ${privateKey}`));
  writeFileSync(path.join(lab.folder, `${client}.conf`), text, { mode: 0o600 });
  stdoutOf(await wgQuick(lab, client, "up"), "wg-quick up");
}

/** The TCP ports that accept a connection. */
export async function scan(lab, client, address, ports = "1-65535") {
  const options = ["-n", "-Pn", "-sS", "--min-rate", "8000", "--max-retries", "1", "-oG", "-"];
  const printed = stdoutOf(await lab.attempt(client, ["nmap", ...options, "-p", ports, address]), "nmap");
  expect(printed).toContain("1 host up");
  return (printed.match(/\d+(?=\/open\/)/g) ?? []).map(Number);
}

export function becomes(stack, node, ready) {
  return eventually(
    `${node} to be ${ready ? "" : "not "}Ready`,
    async () => Boolean(isReady(await getJson(stack, "node", node))) === ready,
    180,
  );
}

export function inPod(stack, pod, script) {
  return stack.kubectl(["exec", pod, "--", "sh", "-c", script]);
}

/** The names of what an update did anything to. */
export function touched({ created, updated, replaced, deleted }) {
  return [...created, ...updated, ...replaced, ...deleted];
}

/** How many times anyone has logged in to a server. */
export async function logins(lab, server) {
  return Number(await lab.onServer(server, "journalctl --unit ssh | grep -c 'Accepted publickey'"));
}
