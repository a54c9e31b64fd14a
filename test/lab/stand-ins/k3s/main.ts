/** Stands in for k3s: reads its configuration, and starts the real etcd and Kubernetes as k3s would. */
import { rmSync } from "node:fs";
import { parseArgs } from "node:util";
import { run } from "../../run";
import { startAgent } from "./agent";
import { Config } from "./config";
import { markAsServer } from "./controllers";
import { flannelInterface } from "./flannel";
import { ADMIN_FILE } from "./pki";
import { persistently, startServer } from "./server";
import { resetCluster, saveSnapshot } from "./snapshots";
import { heldToken } from "./bootstrap";
import { ask } from "./supervisor";
import { fatal } from "./system";

async function start(config: Config): Promise<void> {
  flannelInterface(config);
  const kube = config.role === "server" ? await startServer(config) : undefined;
  if (!config.isOn("disable-agent")) {
    await startAgent(config);
    if (kube) await persistently("the Node", () => markAsServer(kube, config));
  }
  if (process.env.NOTIFY_SOCKET) await run(["systemd-notify", "--ready"]);
}

async function main(args: string[]): Promise<void> {
  const { positionals, values } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      name: { type: "string", default: "on-demand" },
      "cluster-reset": { type: "boolean" },
      "cluster-reset-restore-path": { type: "string" },
      "etcd-s3": { type: "string" },
      output: { type: "string" },
    },
  });
  const command = positionals.join(" ");
  if (command === "agent") return start(Config.load("agent"));
  if (command === "certificate rotate") return rmSync(ADMIN_FILE, { force: true });
  const config = Config.load("server");
  const local = "https://127.0.0.1:6443";
  if (positionals[0] === "secrets-encrypt")
    return console.log(
      JSON.stringify(await ask(local, heldToken(), "encrypt", { stage: positionals[1] ?? "" })),
    );
  if (command === "etcd-snapshot save") {
    // The server takes it, so that has to run, and to accept the token in the file.
    await ask(local, heldToken(), "snapshot", {});
    for (const name of await saveSnapshot(config, values.name))
      console.error(`level=info msg="Snapshot ${name} saved."`);
    return;
  }
  if (command !== "server") fatal(`the stand-in has no command ${command}`);
  const useS3 = (values["etcd-s3"] ?? config.get("etcd-s3")) === "true";
  return values["cluster-reset"]
    ? resetCluster(config, values["cluster-reset-restore-path"], useS3)
    : start(config);
}

main(process.argv.slice(2)).catch((error: Error) => fatal(error.message));
