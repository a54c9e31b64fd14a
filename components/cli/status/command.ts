import { X509Certificate } from "node:crypto";
import { promisify } from "node:util";
import { readContext } from "../../k3s/kubeconfig";
import { known, type KnownCluster, openCluster } from "../stack/cluster";
import type { StackOptions } from "../stack/export";
import { onStack } from "../stack/failures";
import { adminKubeconfig } from "../stack/kubeconfig";
import { formatStatus } from "./format";
import { observe } from "./gather";
import { judge } from "./judge";

export interface StatusOptions extends StackOptions {
  all?: boolean;
}

function kubeconfigEnds(cluster: KnownCluster): Date | undefined {
  const text = adminKubeconfig(cluster);
  const certificate = text && readContext(text, cluster.inventory.coordinator).cert;
  return certificate ? new Date(new X509Certificate(Buffer.from(certificate, "base64")).validTo) : undefined;
}

export function statusCommand(options: StatusOptions): Promise<void> {
  return onStack(async () => {
    const cluster = known(await openCluster(options));
    const status = judge(cluster.inventory, await observe(cluster), kubeconfigEnds(cluster), new Date());
    const text = options.json
      ? JSON.stringify(status, null, 2)
      : formatStatus(status, options.all ?? false, new Date());
    await promisify<string>(process.stdout.write.bind(process.stdout))(`${text}\n`).catch(() => undefined);
    // Connections to hosts that are down would hold the process for much longer.
    process.exit(status.healthy ? 0 : 1);
  });
}
