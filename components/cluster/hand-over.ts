/** `plan` and `check` get the spec of a program by previewing it. The cluster then sends them its arguments, and goes no further. */
import { once } from "node:events";
import net from "node:net";
import * as pulumi from "@pulumi/pulumi";
import { cloudLogin } from "../cloud/catalogue";
import { ENCRYPTED, isDeferred, isMapping, mapValues } from "../plan/base/values";
import { ifKnown } from "../pulumi/known";
import type { ClusterArgs } from "./args";
import { type HandedOver, SPEC_SOCKET } from "./handed-over";

function socket(): string | undefined {
  return pulumi.runtime.isDryRun() ? process.env[SPEC_SOCKET] || undefined : undefined;
}

/** For the cluster's own options. Its checks and its children wait for them. */
export function holdingBack(
  opts: pulumi.ComponentResourceOptions | undefined,
): pulumi.ComponentResourceOptions | undefined {
  if (socket() === undefined) return opts;
  return { ...opts, dependsOn: new Promise<pulumi.Resource[]>(() => undefined) };
}

function withPlaceholders(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withPlaceholders);
  if (isMapping(value)) return mapValues(value, withPlaceholders);
  return isDeferred(value) ? ENCRYPTED : value;
}

let sending = 0;

async function send(
  path: string,
  cluster: pulumi.Resource,
  args: ClusterArgs,
  defaultName: string,
): Promise<void> {
  sending++;
  const { hcloudToken, robot, backups } = args;
  const message: HandedOver = {
    spec: withPlaceholders(args),
    defaultName,
    cloud: await cloudLogin(cluster),
    secrets: {
      hcloudToken: await ifKnown(hcloudToken),
      robot: await ifKnown({ user: robot?.user, password: robot?.password }),
      backups: await ifKnown({ accessKey: backups?.accessKey, secretKey: backups?.secretKey }),
    },
  };
  await once(net.connect(path).end(JSON.stringify(message)).resume(), "close");
  // The preview would never end otherwise.
  if (--sending === 0) process.exit(1);
}

export function handOver(cluster: pulumi.Resource, args: ClusterArgs, defaultName: string): void {
  const path = socket();
  if (path !== undefined) void send(path, cluster, args, defaultName);
}
