/** Gets the runtime onto a host with its first step. */
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import os from "node:os";
import path from "node:path";
import * as command from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import { sha256 } from "../plan/base/values";
import { Dependencies } from "../pulumi/dependencies";
import { withoutStackTraces } from "../pulumi/lean";
import { alsoDependingOn } from "../pulumi/ordering";
import { bundle } from "./bundle";
import type { Delivery } from "./command";
import { connectionTo } from "./connection";
import { type Host, hostAfter, type HostSetup } from "./host";
import { oldestRuntimeFor } from "./setup";
import { warnIfSilent } from "./silence";

/** Holds the host's ID, so that the mark does not pass to another host that is made from a copy of this one. */
const HAS_RUNTIME = Symbol("has the runtime");
type Marked = Host & { [HAS_RUNTIME]?: Host["id"] };

/** The same host, on which later steps wait for `resources`, and find the runtime that those have installed. */
export function withRuntime(host: Host, resources: readonly pulumi.Resource[]): Host {
  const marked: Marked = { ...hostAfter(host, resources), [HAS_RUNTIME]: host.id };
  return marked;
}

export function hasRuntime(host: Marked): boolean {
  return host[HAS_RUNTIME] === host.id;
}

let archive: string | undefined;

/** Of a file, the state keeps only the hash. */
function archiveFile(): string {
  if (archive === undefined) {
    const folder = mkdtempSync(path.join(os.tmpdir(), "hetzner-k3s-"));
    process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
    archive = path.join(folder, "runtime.tar.gz");
    writeFileSync(archive, bundle());
  }
  return archive;
}

/** Long enough for `warnIfSilent` to speak before the copy fails. */
const COPY_PATIENCE_SECONDS = 20;

/** What a host's first step is given. */
export interface FirstStep {
  host: Host;
  delivery: Delivery;
}

/**
 * Copies the runtime to a worker, once. Later versions come from the control planes, so a
 * release that changes only scripts changes nothing here, and needs no worker to be up.
 */
export function copyRuntime(
  step: string,
  node: string,
  { host, setup }: { host: Host; setup?: HostSetup },
  parent: pulumi.Resource,
): FirstStep {
  // A set-up that needs a later one than the worker may have gets another copy.
  const oldest = oldestRuntimeFor(setup);
  const file = `.hetzner-k3s-${oldest}-${sha256(step).slice(0, 8)}.tar.gz`;
  const dependencies = new Dependencies();
  const copy = withoutStackTraces(
    () =>
      new command.remote.CopyToRemote(
        `${step}-runtime`,
        {
          connection: dependencies.take(pulumi.output(connectionTo(host, node, COPY_PATIENCE_SECONDS))),
          source: new pulumi.asset.FileAsset(archiveFile()),
          remotePath: file,
          triggers: [host.id, oldest],
        },
        alsoDependingOn(
          { parent, ignoreChanges: ["connection", "source", "remotePath"] },
          dependencies.direct(),
        ),
      ),
  );
  dependencies.belongTo(copy);
  warnIfSilent(copy, node, host);
  return { host: hostAfter(host, [copy]), delivery: { by: "copy", file } };
}

/** For the step named `step`, which is the first on its host. */
export function deliverRuntime(
  step: string,
  node: string,
  target: { host: Host; selfUpdating?: boolean; setup?: HostSetup },
  parent: pulumi.Resource,
): FirstStep {
  return target.selfUpdating
    ? copyRuntime(step, node, target, parent)
    : { host: target.host, delivery: { by: "input" } };
}
