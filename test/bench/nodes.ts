/** The rolling update and the retiring, against a real API server with many Nodes. Their kubelets are simulated. */
import { stepCommand, stepInput } from "../../components/host/command";
import { RETIRE, ROLLING_UPDATE } from "../../components/k3s/steps";
import { namesIn, rootConfig } from "../e2e/root-stack";
import { Stack } from "../lab/stack";
import { secondsOf, show } from "./figures";

const [FEW, MANY] = [100, 1000];
const [OLD, NEW] = ["0".repeat(16), "1".repeat(16)];
const AUDIT = "/var/log/audit.log";

/** The simulated kubelets send no heartbeat, so nothing may judge them by one. The audit log counts the steps' calls. */
const K3S = {
  files: {
    "/etc/audit.yaml": JSON.stringify({
      ...{ apiVersion: "audit.k8s.io/v1", kind: "Policy", omitStages: ["RequestReceived"] },
      rules: [{ level: "Metadata", userGroups: ["system:masters"] }],
    }),
  },
  controlPlaneConfig: {
    "kube-controller-manager-arg": ["controllers=*,-node-lifecycle-controller"],
    "kube-apiserver-arg": [
      "audit-policy-file=/etc/audit.yaml",
      `audit-log-path=${AUDIT}`,
      "audit-log-maxsize=2000",
    ],
  },
};

/** Each answers a request as a node does whose k3s has come back. */
const KUBELETS = `
const { spawn } = require("node:child_process");
const proxy = spawn("k3s", ["kubectl", "--kubeconfig", "/etc/rancher/k3s/k3s.yaml", "proxy", "--port", "8001"]);
proxy.stdout.once("data", async () => {
  const nodes = "http://127.0.0.1:8001/api/v1/nodes";
  const { body } = await fetch(nodes + "?watch=1&timeoutSeconds=86400");
  for await (const line of require("node:readline").createInterface(require("node:stream").Readable.fromWeb(body))) {
    const { name, annotations = {} } = JSON.parse(line).object.metadata;
    const [, revision] = annotations["hetzner-k3s/request"]?.split(" ") ?? [];
    if (revision === undefined || annotations["hetzner-k3s/active-revision"] === revision) continue;
    const patch = JSON.stringify({ metadata: { annotations: { "hetzner-k3s/active-revision": revision } } });
    await fetch(nodes + "/" + name, { method: "PATCH", headers: { "content-type": "application/merge-patch+json" }, body: patch });
  }
});`;

function simulated(name) {
  const images = Array.from({ length: 20 }, (_, at) => ({
    names: [`example.com/image-${at}@sha256:${"0".repeat(64)}`],
  }));
  return {
    ...{ apiVersion: "v1", kind: "Node" },
    metadata: {
      name,
      labels: { "hetzner-k3s/cluster": "simulated", "hetzner-k3s/host": name },
      annotations: { "hetzner-k3s/active-revision": OLD },
    },
    status: { conditions: [{ type: "Ready", status: "True" }], images },
  };
}

export async function measureNodes(lab) {
  const stack = await Stack.create(lab, ".", "bench", rootConfig({ k3s: K3S, ccm: { enabled: false } }));
  await stack.run(["up", "--yes", "--skip-preview"]);
  await stack.outputs();
  const [node] = await namesIn(lab, "main");
  const common = { cluster: "simulated", timeout: 600, discardLocalVolumes: [], drainSeconds: 600 };

  async function measure(title, step, settings, input) {
    const calls = async () => Number(await lab.onServer(node, `grep -c '"userAgent":"kubectl' ${AUDIT}`));
    const call = { user: "root", node, settings: JSON.stringify({ ...common, ...settings }), once: "{}" };
    const [delivery, before] = [{ by: "installed" }, await calls()];
    const seconds = await secondsOf(() =>
      lab.onServer(node, stepCommand(step, delivery, call), stepInput(delivery, JSON.stringify(input))),
    );
    const figures = { seconds, "API calls": (await calls()) - before };
    for (const [what, value] of Object.entries(figures)) show(`${title}: ${what}`, value);
    return figures;
  }

  async function measureBoth(count) {
    const names = Array.from({ length: count }, (_, at) => `of-${count}-${at}`);
    const list = JSON.stringify({ apiVersion: "v1", kind: "List", items: names.map(simulated) });
    await stack.kubectl(["create", "--filename", "-"], list);
    await lab.onServer(
      node,
      `cat >/root/kubelets.js; systemd-run --unit kubelets /opt/lab/node /root/kubelets.js`,
      KUBELETS,
    );
    const plan = {
      revision: NEW,
      nonce: "1",
      upgrade: false,
      reboot: 0,
      internalIps: [],
      externalIps: [],
      labels: [],
      taints: [],
    };
    const rolling = {
      bootSeconds: 1,
      maxUnavailable: 1,
      protect: false,
      protectControlPlanes: false,
      awaitReady: true,
    };
    const nodes = Object.fromEntries(names.map((name) => [name, plan]));
    const rolled = await measure(`Restarting ${count} singly`, ROLLING_UPDATE, rolling, {
      nodes,
      admitted: [],
    });
    await lab.onServer(node, "systemctl stop kubelets");
    const retired = await measure(`Retiring ${count}`, RETIRE, {}, { nodes: { [node]: true }, rolled: "1" });
    const left = await stack.kubectl(["get", "nodes", "--output", "name"]);
    if (left !== `node/${node}`) throw new Error(`These Nodes are left:\n${left}`);
    return { Restarting: rolled, Retiring: retired };
  }

  const [few, many] = [await measureBoth(FEW), await measureBoth(MANY)];
  for (const [title, figures] of Object.entries(many))
    for (const [what, value] of Object.entries(figures))
      show(`${title} ${MANY} over ${FEW}: ${what}`, value / few[title][what], "×", MANY / FEW);
}
