/** Enough of a Kubernetes API for the real kubectl, and of Hetzner's two, to serve what `world` holds. */
import { answering } from "../cloud/loopback";

const KINDS = {
  "/api/v1": {
    nodes: "Node",
    services: "Service",
    events: "Event",
    pods: "Pod",
    secrets: "Secret",
    configmaps: "ConfigMap",
  },
  "/apis/apps/v1": { deployments: "Deployment", daemonsets: "DaemonSet" },
  "/apis/discovery.k8s.io/v1": { endpointslices: "EndpointSlice" },
  "/apis/coordination.k8s.io/v1": { leases: "Lease" },
};

function discovery(path) {
  if (path === "/api") return { kind: "APIVersions", versions: ["v1"] };
  const group = (name) => ({ name, versions: [{ groupVersion: `${name}/v1`, version: "v1" }] });
  if (path === "/apis")
    return { kind: "APIGroupList", groups: ["apps", "discovery.k8s.io", "coordination.k8s.io"].map(group) };
  const resources = Object.entries(KINDS[path] ?? {}).map(([name, kind]) => ({
    name,
    kind,
    namespaced: name !== "nodes",
    verbs: ["get", "list"],
  }));
  return KINDS[path] && { kind: "APIResourceList", groupVersion: path.replace(/^\/apis?\//, ""), resources };
}

export function kubernetesApi(world) {
  const failure = (code, reason) => [
    code,
    { kind: "Status", apiVersion: "v1", status: "Failure", code, reason, message: world.echo },
  ];
  return answering(({ pathname, searchParams }, { method }) => {
    world.requests.push(`${method} ${pathname}`);
    if (world.refuses.includes("login")) return failure(401, "Unauthorized");
    if (discovery(pathname)) return [200, discovery(pathname)];
    const [, base, plural, name] =
      /^(.*?\/v1)(?:\/namespaces\/[^/]+)?\/(\w+)(?:\/(.+))?$/.exec(pathname) ?? [];
    const kind = KINDS[base]?.[plural];
    if (world.refuses.includes(plural)) return failure(403, "Forbidden");
    const apiVersion = base?.replace(/^\/apis?\//, "");
    const about = searchParams.get("fieldSelector")?.split("=")[1];
    const items = (world[plural] ?? [])
      .filter((item) => about === undefined || item.involvedObject.kind === about)
      .map((item) => ({ apiVersion, kind, metadata: {}, ...item }));
    const found = name
      ? items.find(({ metadata }) => metadata.name === name)
      : { apiVersion, kind: `${kind}List`, items };
    return kind && found ? [200, found] : failure(404, "NotFound");
  });
}

export function hetznerApis(world) {
  return answering(({ pathname }, { method }) => {
    world.requests.push(`${method} ${pathname}`);
    const { servers, networks, loadBalancers } = world.cloud;
    const robot = pathname === "/server";
    const refusal = robot ? world.robotRefusal : world.cloudRefusal;
    if (refusal) return [refusal.status, { error: { ...refusal, message: world.echo } }];
    return [
      200,
      robot
        ? world.robot.map((server) => ({ server }))
        : { servers, networks, load_balancers: loadBalancers },
    ];
  });
}
