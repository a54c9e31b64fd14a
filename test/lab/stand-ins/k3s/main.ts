/** Stands in for k3s: reads its configuration, and starts the real etcd and Kubernetes as k3s would. */
import { run } from "../../run";
import { startAgent } from "./agent";
import { Config } from "./config";
import { markAsServer } from "./controllers";
import { flannelInterface } from "./flannel";
import { persistently, startServer } from "./server";
import { fatal } from "./system";

async function main([role, ...rest]: string[]): Promise<void> {
  if ((role !== "server" && role !== "agent") || rest.length > 0)
    fatal("the stand-in knows `k3s server`, `k3s agent` and `k3s kubectl`, with no flags");
  const config = Config.load(role);
  flannelInterface(config);
  const kube = role === "server" ? await startServer(config) : undefined;
  await startAgent(config);
  if (kube) await persistently("the Node", () => markAsServer(kube, config));
  if (process.env.NOTIFY_SOCKET) await run(["systemd-notify", "--ready"]);
}

main(process.argv.slice(2)).catch((error: Error) => fatal(error.message));
