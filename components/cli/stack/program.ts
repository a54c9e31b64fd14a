/** The spec of a stack as its program has it now, which may be newer than the state. */
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import net from "node:net";
import os from "node:os";
import path from "node:path";
import { json } from "node:stream/consumers";
import { type HandedOver, SPEC_SOCKET } from "../../cluster/handed-over";
import { planCluster } from "../../plan/plan";
import { InputError } from "../input-error";
import { capturePulumi } from "../pulumi-json";
import { stackFlag } from "../state-file";
import { choose } from "./cluster";
import type { StackOptions } from "./export";

export async function specOfProgram({ stack, name }: StackOptions): Promise<HandedOver> {
  // Only this user can enter it. A socket, since a file would put the tokens on disk.
  const folder = mkdtempSync(path.join(os.tmpdir(), "hetzner-k3s-"));
  const received: Promise<unknown>[] = [];
  const server = net.createServer((socket) => received.push(json(socket))).listen(path.join(folder, "spec"));
  try {
    await once(server, "listening");
    const { stdout, stderr } = await capturePulumi(
      ["preview", "--color=never", "--refresh=false", ...stackFlag(stack)],
      {
        [SPEC_SOCKET]: path.join(folder, "spec"),
      },
    );
    const specs = (await Promise.all(received)) as HandedOver[];
    if (specs.length === 0) {
      const said = `${stdout.replace(/^[^]*?^(?=Diagnostics:)/m, "")}${stderr}`.trim();
      throw new InputError(
        `${said}\n\nThe preview above got to no valid Cluster. Run this in the stack's project, or give a file.`,
      );
    }
    const named = specs.map((one) => ({
      ...one,
      name: planCluster(one.spec, one.defaultName).cluster.name,
    }));
    return choose(named, name);
  } finally {
    server.close();
    rmSync(folder, { recursive: true });
  }
}
