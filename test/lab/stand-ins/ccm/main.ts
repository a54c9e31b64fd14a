/** Stands in for Hetzner's CCM. It runs as the chart's pod, with the chart's arguments, environment and rights. */
import { readFileSync } from "node:fs";
import { ROBOT_NAME } from "../../addresses";
import { CloudClient, type ServerAnswer } from "../../cloud/client";
import { requestJson } from "../../http";
import { holds, isUninitialized, keepReconciling, kubeOfPod } from "../kube";
import { decide, type Hetzner, readSettings, type RobotServer } from "./rules";
import { serviceController } from "./services";

const ROBOT_CACHE_MILLISECONDS = 5 * 60_000;

async function main({ env, argv }: NodeJS.Process): Promise<void> {
  process.on("SIGTERM", () => process.exit(0));
  for (const name of ["HCLOUD_TOKEN", "ROBOT_USER", "ROBOT_PASSWORD"]) {
    const file = env[`${name}_FILE`];
    if (file) env[name] ??= readFileSync(file, "utf8").trim();
  }
  const settings = readSettings(argv.slice(2), env);
  const cloud = new CloudClient(
    env.HCLOUD_ENDPOINT ?? "https://api.hetzner.cloud/v1",
    env.HCLOUD_TOKEN ?? "",
  );
  await cloud.list("locations");
  const kube = kubeOfPod(env);
  await kube.nodes();
  console.log("Hetzner Cloud k8s cloud controller (stand-in) started");

  const login = { auth: `${env.ROBOT_USER}:${env.ROBOT_PASSWORD}` };
  let cached = { until: 0, servers: [] as RobotServer[] };
  const robot = async (): Promise<RobotServer[]> => {
    if (Date.now() >= cached.until) {
      const list = await requestJson<{ server: RobotServer }[]>(`https://${ROBOT_NAME}/server`, login);
      cached = { until: Date.now() + ROBOT_CACHE_MILLISECONDS, servers: list.map(({ server }) => server) };
    }
    return cached.servers;
  };
  const survey = async (): Promise<Hetzner> => ({
    cloud: await cloud.list<ServerAnswer>("servers"),
    robot: settings.robot ? await robot() : [],
  });
  if (env.HCLOUD_LOAD_BALANCERS_ENABLED !== "false")
    keepReconciling("error syncing load balancer", serviceController({ kube, cloud, settings, env, survey }));

  const reconcile = async (): Promise<void> => {
    const waiting = (await kube.nodes()).filter(
      (node) => !holds(node, "Ready") || (settings.nodeController && isUninitialized(node)),
    );
    if (waiting.length === 0) return;
    const hetzner = await survey();
    await Promise.all(
      waiting.map(async (node) => {
        const decision = decide(node, hetzner, settings);
        if (decision === "delete") await kube.call("DELETE", `/api/v1/nodes/${node.metadata.name}`);
        else if (decision) await kube.initialize(node, decision);
      }),
    );
  };
  keepReconciling("error syncing", reconcile, 3000);
}

main(process).catch((error: Error) => {
  console.error(error.message);
  process.exit(1);
});
