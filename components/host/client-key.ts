/**
 * Moves hosts from one generation of the deployer's SSH key to another. It runs on the deployer, since the
 * `command` provider logs in with one key, and which one a host accepts is unknown after an update that failed.
 */
import { text } from "node:stream/consumers";
import pLimit from "p-limit";
import { REMEMBERED_KEYS } from "../plan/base/generations";
import { deriveClientKey, recentClientKeys, revokedClientKeys } from "./keys";
import { runStep, type Target, Unreachable } from "./ssh";
import { CLIENT_KEY } from "./steps";

export interface KeyChange {
  /** `revoke` logs in with the new key alone, which proves that it works. */
  action: "authorize" | "revoke";
  secret: string;
  generation: number;
  /** By name. */
  hosts: Record<string, Omit<Target, "privateKey">>;
}

const AT_ONCE = 10;

export async function changeKeys({ action, secret, generation, hosts }: KeyChange): Promise<void> {
  const { privateKey, publicKey: accepted } = deriveClientKey(secret, generation);
  const otherKeys = action === "authorize" ? recentClientKeys(secret, generation).slice(1) : [];
  const revoked = action === "revoke" ? revokedClientKeys(secret, generation) : [];
  const limit = pLimit(AT_ONCE);
  const outcomes = Object.entries(hosts).map(([node, host]) =>
    limit(() =>
      runStep({ ...host, privateKey, otherKeys }, node, CLIENT_KEY, {}, { accepted, revoked }),
    ).then(
      () => [],
      (error: Error) => [`${node}: ${error.message}. ${remedyFor(error, generation)}`],
    ),
  );
  const failures = (await Promise.all(outcomes)).flat();
  if (failures.length > 0) throw new Error(failures.join("\n"));
}

function remedyFor(error: Error, generation: number): string {
  if (error instanceof Unreachable && error.message.includes("authentication"))
    return `It does not accept the key of generation ${generation}. maintenance.sshKeyGeneration can only rise, and by ${REMEMBERED_KEYS} at most.`;
  return "Its earlier SSH key still works. Bring it up or take it out of the spec, and run `pulumi up` again.";
}

export async function main(): Promise<void> {
  try {
    await changeKeys(JSON.parse(await text(process.stdin)) as KeyChange);
  } catch (error) {
    console.error((error as Error).message);
    process.exitCode = 1;
  }
}
