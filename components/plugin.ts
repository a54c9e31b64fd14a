/** What `pulumi package add` offers to programs in other languages. */
import { Cluster } from "./cluster/cluster";
import { hostPlugin } from "./pulumi/plugin-host";
import { lifecycleResources } from "./robot/provider";
import { declareAsPluginResources } from "./robot/resource";

export function serve(): Promise<void> {
  declareAsPluginResources();
  return hostPlugin({ name: "hetzner-k3s", dirname: __dirname, components: [Cluster] }, lifecycleResources);
}
