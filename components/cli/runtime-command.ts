import { CannotLook } from "../doctor/finding";
import { Kubectl, type Target } from "../doctor/gather/kubectl";
import { runtime } from "../host/bundle";
import { InputError, reading } from "./input-error";
import { formatTable } from "./table";

export interface RuntimeOptions extends Target {
  json?: boolean;
}

interface Node {
  metadata: { name: string; labels?: Record<string, string>; annotations?: Record<string, string> };
  status?: { conditions?: { type: string; status: string }[] };
}

interface NodeRuntime {
  name: string;
  ready: boolean;
  owner: string;
  /** `null` if the node's scripts are from before there was a runtime. */
  runtime: string | null;
}

interface Versions {
  package: string;
  /** What the control planes offer to the workers. */
  published: string | null;
  nodes: NodeRuntime[];
}

function describeNode({ metadata: { name, annotations = {} }, status }: Node): NodeRuntime {
  return {
    name,
    ready: status?.conditions?.some(({ type, status }) => type === "Ready" && status === "True") ?? false,
    owner: annotations["hetzner-k3s/owner"] ?? "stack",
    runtime: annotations["hetzner-k3s/runtime"] ?? null,
  };
}

async function readVersions(kubectl: Kubectl): Promise<Versions> {
  const configMap = ["configmap", "hetzner-k3s-runtime", "--namespace=kube-system", "--ignore-not-found"];
  const [nodes, published] = await Promise.all([
    kubectl.list<Node>("the Nodes", "nodes", "--selector=hetzner-k3s/cluster"),
    kubectl.get("the published runtime", ...configMap, "--output=jsonpath={.data.runtime}"),
  ]);
  if (nodes.length === 0)
    throw new InputError(
      "This cluster has no Node that pulumi-hetzner-k3s created. Check --kubeconfig and --context.",
    );
  return { package: runtime().id, published: published || null, nodes: nodes.map(describeNode) };
}

function formatVersions({ package: own, published, nodes }: Versions): string {
  const note = ({ runtime: held, ready }: NodeRuntime): string => {
    if (held === own) return "";
    if (parseInt(held ?? "0") > parseInt(own)) return "is ahead of this package: upgrade the package";
    if (published !== own || held === null) return "run `pulumi up`";
    return ready
      ? "updates within a minute; if not, see `journalctl -u hetzner-k3s-update` there"
      : "updates when it is back";
  };
  const rows = nodes.map((node) => [
    node.name,
    node.ready ? "Ready" : "NotReady",
    node.owner,
    node.runtime ?? "none",
    note(node),
  ]);
  return [
    `This package has runtime ${own}, and the control planes publish ${published ?? "none"}.`,
    "",
    formatTable([["NODE", "STATUS", "OWNER", "RUNTIME", ""], ...rows]),
  ].join("\n");
}

export async function runtimeCommand(options: RuntimeOptions): Promise<void> {
  const versions = await reading("A response from kubectl", () =>
    readVersions(new Kubectl(options)).catch((error: unknown) => {
      throw error instanceof CannotLook ? new InputError(error.message) : error;
    }),
  );
  console.log(options.json ? JSON.stringify(versions, null, 2) : formatVersions(versions));
  process.exitCode = versions.nodes.every((node) => node.runtime === versions.package) ? 0 : 1;
}
