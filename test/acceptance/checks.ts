/** What a run asks of a cluster. Each throws if it does not hold. */
import assert from "node:assert/strict";
import type { CloudApi } from "../../components/cloud/api";
import { CLUSTER_LABEL } from "../../components/plan/base/labels";
import { eventually } from "../lab/run";
import { loadBalancerName } from "./clean-up";
import type { Options } from "./options";
import type { Project } from "./project";

export interface Run {
  name: string;
  options: Options;
  api: CloudApi;
  project: Project;
  podMtu: number;
}

interface Status {
  conditions?: { type: string; status: string }[];
}

export interface Node {
  metadata: { name: string; annotations: Record<string, string> };
  spec: { providerID?: string; unschedulable?: boolean; taints?: { key: string }[] };
  status: Status & { addresses: { type: string; address: string }[]; nodeInfo: { kubeletVersion: string } };
}

export interface Pod {
  metadata: { name: string; deletionTimestamp?: string };
  spec: { nodeName?: string };
  status: Status & { podIP?: string };
}

const WAIT_SECONDS = 300;
const PROBE = { app: "probe" };
const ICMP_HEADERS = 28;

export function isReady({ status }: { status: Status }): boolean {
  return status.conditions?.some(({ type, status: holds }) => type === "Ready" && holds === "True") ?? false;
}

/** Tries until `check` no longer throws, or the run is interrupted. */
export async function soon<T>({ project }: Run, what: string, check: () => Promise<T>): Promise<T> {
  const [value] = await eventually(
    what,
    async () => (project.interrupted.aborted ? [] : [await check()]),
    WAIT_SECONDS,
  );
  project.interrupted.throwIfAborted();
  return value as T;
}

async function nodesOf({ project }: Run): Promise<Node[]> {
  return (await project.get<{ items: Node[] }>("nodes")).items;
}

export function inPod({ project }: Run, pod: string, script: string): Promise<string> {
  return project.kubectl(["exec", pod, "--", "sh", "-ec", script]);
}

/** The stack, Kubernetes and Hetzner have the same nodes, and agree on each. */
export async function addresses(run: Run): Promise<void> {
  const nodes = await nodesOf(run);
  const servers = await run.api.list("servers", { label_selector: `${CLUSTER_LABEL}=${run.name}` });
  const names = run.project.nodes.map(({ name }) => name).sort();
  assert.deepEqual(
    nodes.map(({ metadata }) => metadata.name).sort(),
    names,
    "Kubernetes has other nodes than the stack",
  );
  assert.deepEqual(servers.map(({ name }) => name).sort(), names, "Hetzner has other servers than the stack");
  for (const node of nodes) {
    const { name } = node.metadata;
    const server = servers.find((one) => one.name === name);
    const of = (kind: string): string[] =>
      node.status.addresses.filter(({ type }) => type === kind).map(({ address }) => address);
    assert.deepEqual(
      {
        name,
        ready: isReady(node) && !node.spec.unschedulable,
        initialised: !node.spec.taints?.some(({ key }) => key.endsWith("/uninitialized")),
        internal: of("InternalIP"),
        external: of("ExternalIP"),
        providerId: node.spec.providerID,
      },
      {
        name,
        ready: true,
        initialised: true,
        internal: run.project.nodes.find((one) => one.name === name)?.internalIps,
        external: [server?.public_net.ipv4?.ip],
        providerId: `hcloud://${server?.id}`,
      },
    );
  }
}

/** A pod on every node, which serves its name and 2 MB. */
async function probes(run: Run): Promise<Pod[]> {
  const script =
    "echo hello; mkdir /www; hostname >/www/name; head -c 2000000 /dev/urandom >/www/large; exec httpd -f -h /www";
  const container = {
    name: "main",
    image: run.options.image,
    command: ["sh", "-c", script],
    readinessProbe: { tcpSocket: { port: 80 }, periodSeconds: 2 },
  };
  const spec = {
    containers: [container],
    tolerations: [{ operator: "Exists" }],
    terminationGracePeriodSeconds: 1,
  };
  await run.project.apply({
    apiVersion: "apps/v1",
    kind: "DaemonSet",
    metadata: { name: "probe" },
    spec: { selector: { matchLabels: PROBE }, template: { metadata: { labels: PROBE }, spec } },
  });
  const names = run.project.nodes.map(({ name }) => name).sort();
  return soon(run, "a ready pod on every node", async () => {
    const { items } = await run.project.get<{ items: Pod[] }>("pods", "--selector", "app=probe");
    const ready = items.filter((pod) => isReady(pod) && names.includes(pod.spec.nodeName ?? ""));
    assert.deepEqual(ready.map((pod) => pod.spec.nodeName).sort(), names);
    return ready;
  });
}

export async function logsAndExec(run: Run): Promise<void> {
  for (const { metadata } of await probes(run)) {
    assert.match(await run.project.kubectl(["logs", metadata.name]), /^hello/);
    assert.equal(await inPod(run, metadata.name, "hostname"), metadata.name);
  }
}

/** Pings as large as a pod can send in one piece, and a download, from each node to each other one. */
export async function packets(run: Run): Promise<void> {
  const pods = await probes(run);
  for (const pod of pods) {
    const { name } = pod.metadata;
    assert.equal(
      await inPod(run, name, "cat /sys/class/net/eth0/mtu"),
      `${run.podMtu}`,
      `the MTU on ${pod.spec.nodeName}`,
    );
    for (const { spec, status } of pods.filter((other) => other !== pod)) {
      const script = `ping -c 1 -W 3 -s ${run.podMtu - ICMP_HEADERS} ${status.podIP} >&2
        timeout 30 wget -qO- http://${status.podIP}/large | wc -c`;
      await soon(run, `packets from ${pod.spec.nodeName} to ${spec.nodeName}`, async () =>
        assert.equal(await inPod(run, name, script), "2000000"),
      );
    }
  }
}

export async function dns(run: Run): Promise<void> {
  for (const { metadata, spec } of await probes(run))
    await soon(run, `DNS on ${spec.nodeName}`, () =>
      inPod(run, metadata.name, "nslookup -type=a kubernetes.default.svc.cluster.local."),
    );
}

/** The Service stays, so that the destroy has its load balancer to deal with. */
export async function loadBalancer(run: Run): Promise<void> {
  await probes(run);
  const annotations = {
    "load-balancer.hetzner.cloud/name": loadBalancerName(run.name),
    "load-balancer.hetzner.cloud/location": run.options.location,
  };
  await run.project.apply({
    apiVersion: "v1",
    kind: "Service",
    metadata: { name: "web", annotations },
    spec: { type: "LoadBalancer", selector: PROBE, ports: [{ port: 80 }] },
  });
  await soon(run, "an answer through the load balancer", async () => {
    const { status } = await run.project.get<{ status: { loadBalancer: { ingress?: { ip?: string }[] } } }>(
      "service",
      "web",
    );
    const address = status.loadBalancer.ingress?.[0]?.ip;
    assert.ok(address, "the Service has no address");
    const response = await fetch(`http://${address}/name`, { signal: AbortSignal.timeout(5000) });
    assert.match(await response.text(), /^probe-/);
  });
}

/** What one pod has written, the next reads; and the volume goes with its claim. */
export async function volume(run: Run): Promise<void> {
  const { project, api, name } = run;
  const volumes = (): Promise<unknown[]> =>
    api.list("volumes", { label_selector: `${CLUSTER_LABEL}=${name}` });
  await project.apply({
    apiVersion: "v1",
    kind: "PersistentVolumeClaim",
    metadata: { name: "data" },
    spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "10Gi" } } },
  });
  const container = {
    name: "main",
    image: run.options.image,
    command: ["sleep", "3600"],
    volumeMounts: [{ name: "data", mountPath: "/data" }],
  };
  const withPod = async (script: string): Promise<string> => {
    await project.apply({
      apiVersion: "v1",
      kind: "Pod",
      metadata: { name: "writer" },
      spec: {
        containers: [container],
        volumes: [{ name: "data", persistentVolumeClaim: { claimName: "data" } }],
        terminationGracePeriodSeconds: 1,
      },
    });
    try {
      await soon(run, "a pod with the volume", async () =>
        assert.ok(isReady(await project.get<Pod>("pod", "writer"))),
      );
      return await inPod(run, "writer", script);
    } finally {
      // A pod that has no controller would stop every drain.
      await project.kubectl(["delete", "pod", "writer"]);
    }
  };
  await withPod(`echo ${name} >/data/file; sync`);
  assert.equal((await volumes()).length, 1, "Hetzner does not list the volume");
  assert.equal(await withPod("cat /data/file"), name);
  await project.kubectl(["delete", "persistentvolumeclaim", "data"]);
  await soon(run, "the volume's deletion", async () => assert.deepEqual(await volumes(), []));
}

/** By the hosts' own record, and by what their kubelets say. */
export async function version(run: Run, by: "hosts" | "kubelets"): Promise<void> {
  for (const { metadata, status } of await nodesOf(run)) {
    const found =
      by === "hosts" ? metadata.annotations["hetzner-k3s/version"] : status.nodeInfo.kubeletVersion;
    assert.deepEqual([metadata.name, found], [metadata.name, run.options.to]);
  }
}

export async function clusterUid({ project }: Run): Promise<string> {
  return (await project.get<{ metadata: { uid: string } }>("namespace", "kube-system")).metadata.uid;
}
