/** Whether the CCM can find a Node's server: by its provider ID, or without one by its name. */
import { quote } from "../../plan/base/problems";
import type { CcmSettings } from "../ccm-settings";
import { type Cluster, type Node, providerIdOf } from "../cluster";
import { enableRobot, type Fault, type Finding, kubeletFlag } from "../finding";
import { isCurrent } from "../kubernetes";

function looksUpRobot(ccm: CcmSettings): boolean {
  return ccm.robot !== false && (ccm.nodeController || ccm.lifecycleController);
}

function idFlag(server: Node["server"]): string {
  const onRobot = server ? "" : ", or hrobot://<server number> for a Robot server";
  return kubeletFlag("provider-id", server?.providerId ?? providerIdOf(undefined)) + onRobot;
}

function replaceId({ name, server }: Node): string {
  return (
    `Set ${idFlag(server)}. An ID cannot change, so drain the node, run ` +
    `"kubectl delete node ${name}" and restart its kubelet. On a k3s server that also removes its etcd member`
  );
}

function missingId({ name, server }: Node, why: string): Fault {
  const id = server?.providerId ?? providerIdOf(undefined);
  return {
    code: "provider-id-missing",
    cause: `it has no provider ID, and ${why}`,
    remedy: `Run kubectl patch node ${name} -p '{"spec":{"providerID":"${id}"}}', and set ${idFlag(server)}`,
  };
}

function notFound({ name, claim, down }: Node): Fault {
  const place = claim?.kind === "robot" ? "Robot account" : "Cloud project";
  return {
    code: "server-not-found",
    cause: claim
      ? `the ${place} has no server ${claim.id}, and the CCM deletes such a Node ${down ? "now that it is" : "once it is"} not Ready`
      : `it has no provider ID, and no server is named ${name}`,
    remedy: claim
      ? `If the server is gone, run "kubectl delete node ${name}". If not, give the doctor and the CCM credentials of the ${place} that holds it`
      : `Set ${idFlag(undefined)}. Or give the server that name`,
  };
}

function checkId(node: Node, ccm: CcmSettings, { snapshot, servers }: Cluster): Fault | undefined {
  const { name, providerId, claim, server } = node;
  if (claim) {
    if (server === undefined) return snapshot[claim.kind] && notFound(node);
    if (providerIdOf(server) === providerIdOf(claim)) return undefined;
    const cause = `its provider ID is ${providerId}, but its name or address is that of ${providerIdOf(server)}`;
    return { code: "provider-id-foreign", cause, remedy: replaceId(node) };
  }
  if (providerId !== undefined) {
    const source = providerId.startsWith("k3s://") ? ", which k3s assigns to a node that has none," : "";
    const cause = `its provider ID ${quote(providerId)}${source} is not Hetzner's, so the CCM cannot find its server and no load balancer gets it as a target`;
    return { code: "provider-id-foreign", cause, remedy: replaceId(node) };
  }
  if (!node.uninitialized)
    return missingId(node, "it joined without --cloud-provider=external, so the CCM will not give it one");
  if (!ccm.nodeController)
    return missingId(node, "the CCM's node controller, which would give it one, is disabled");
  if (server === undefined)
    return snapshot.cloud && (snapshot.robot || ccm.robot === false) ? notFound(node) : undefined;
  if (server.kind === "cloud" && server.name !== name)
    return missingId(
      node,
      `the CCM looks for a server with the Node's name, while its server is named ${quote(server.name)}`,
    );
  if (ccm.fork && (server.kind === "robot") !== name.startsWith("bm-"))
    return missingId(
      node,
      "Syself's CCM looks for a server in Robot if, and only if, the Node's name starts with bm-",
    );
  if (ccm.robot && servers.filter((other) => other.name === name).length > 1)
    return missingId(node, "more than one server has its name");
  return undefined;
}

function nameMismatch(name: string, evidence: string, number: number | string): Fault {
  return {
    code: "robot-name-mismatch",
    cause: `${evidence}. The CCM does not initialise such a Node, and deletes it when it is not Ready`,
    remedy: `Rename server ${number} to ${name} in Robot (web service: POST /server/${number} with server_name=${name})`,
  };
}

function checkRobot({ name, kind, server }: Node, ccm: CcmSettings): Fault[] {
  if (kind !== "robot") return [];
  const faults: Fault[] = [];
  if (ccm.nodeController && (ccm.robot === false || ccm.robotLogin === false)) {
    const lack = ccm.robot === false ? "Robot support is disabled" : "it has no Robot credentials";
    const cause = `it is a Robot server, which the CCM cannot look up: ${lack}`;
    faults.push({ code: "robot-not-enabled", cause, remedy: enableRobot(ccm) });
  }
  if (server && server.name !== name && looksUpRobot(ccm))
    faults.push(nameMismatch(name, `its name in Robot is ${quote(server.name)}`, server.id));
  return faults;
}

/** The CCM keeps such a Node, and gives it no load balancer. */
function checkForeign({ uninitialized }: Node, { nodeController }: CcmSettings): Fault[] {
  if (!uninitialized || !nodeController) return [];
  return [
    {
      code: "provider-id-foreign",
      cause:
        "it is a foreign host, and waits to be initialised, which the CCM does only for Hetzner's servers",
      remedy:
        'Let k3s initialise all nodes (no "disable-cloud-controller"), and give the CCM --controllers=*,-cloud-node',
    },
  ];
}

export function checkIdentity(node: Node, cluster: Cluster): Fault[] {
  if (cluster.ccm === undefined) return [];
  if (node.foreign) return checkForeign(node, cluster.ccm);
  const fault = checkId(node, cluster.ccm, cluster);
  return [...(fault ? [fault] : []), ...checkRobot(node, cluster.ccm)];
}

/** The CCM's own warnings tell of a mismatch where Robot cannot be asked, or the Node is deleted already. */
export function checkRenameEvents({ snapshot, nodes, servers }: Cluster): Finding[] {
  const warned = (snapshot.events ?? [])
    .filter((event) => event.reason === "PossibleNodeDeletion")
    .filter((event) => isCurrent(event, snapshot.now))
    .map(({ involvedObject }) => involvedObject.name ?? "");
  return [...new Set(warned)].flatMap((name) => {
    const node = nodes.find((one) => one.name === name);
    if (node?.server || servers.some((server) => server.kind === "robot" && server.name === name)) return [];
    const evidence = `the CCM has warned that its name in Robot differs${node ? "" : ", and the Node is gone"}`;
    return [{ ...nameMismatch(name, evidence, node?.claim?.id ?? "<number>"), node: name }];
  });
}
