import recordings from "../../facts/ccm-recordings.json";
import { PROVIDED_IP, UNINITIALIZED } from "../kube";
import { decide, readSettings, targets } from "./rules";

function hetznerOf(nodes) {
  const present = nodes.map(({ given }) => given).filter(({ gone }) => !gone);
  const cloud = present
    .filter((given) => given.cloud)
    .map(({ cloud: id, name, cloudName, location = "fsn1" }) => ({
      id,
      name: cloudName ?? name,
      server_type: { name: "cx23" },
      location: { name: location, network_zone: location === "ash" ? "us-east" : "eu-central" },
      public_net: { ipv4: { ip: `203.0.113.${id}` }, ipv6: { ip: `2001:db8:${id}::/64` } },
      private_net: [{ network: 7, ip: `10.0.1.${id}` }],
    }));
  const robot = present
    .filter((given) => given.robot)
    .map(({ robot: id, name, robotName }) => ({
      server_number: id,
      server_name: robotName ?? name,
      server_ip: `198.51.100.${id}`,
      server_ipv6_net: `2001:db8:f${id}::`,
      product: "AX42",
      dc: "FSN1-DC10",
    }));
  return { cloud, robot };
}

function nodeOf({ name, nodeIp, providerId, addresses, labels, notReady }) {
  const listed = addresses ?? nodeIp?.split(",").map((ip) => `InternalIP=${ip}`) ?? [];
  return {
    metadata: { name, labels, annotations: { [PROVIDED_IP]: nodeIp } },
    spec: { providerID: providerId, taints: addresses ? [] : [{ key: UNINITIALIZED }] },
    status: {
      addresses: listed.map((text) => ({ type: text.split("=")[0], address: text.split("=")[1] })),
      conditions: [{ type: "Ready", status: notReady ? "False" : "True" }],
    },
  };
}

function settle(node, hetzner, settings) {
  let decision;
  try {
    decision = decide(node, hetzner, settings);
  } catch {
    return node;
  }
  if (decision === "delete") return undefined;
  if (decision === undefined) return node;
  const labels = { ...node.metadata.labels, ...decision.labels };
  return {
    metadata: { ...node.metadata, labels },
    spec: { providerID: decision.providerId, taints: [] },
    status: { addresses: decision.addresses },
  };
}

function asRecorded(node) {
  if (node === undefined) return { deleted: true };
  return {
    initialized: node.spec.taints.length === 0,
    providerId: node.spec.providerID,
    addresses: node.status.addresses
      .filter(({ type }) => type !== "Hostname")
      .map(({ type, address }) => `${type}=${address}`),
    labels: Object.keys(node.metadata.labels ?? {}).length > 0 ? node.metadata.labels : undefined,
  };
}

test.each(recordings.scenarios)(
  "the stand-in reproduces $id",
  ({ args = [], env, nodes, serviceAnnotations, targets: recorded, exit }) => {
    const start = () =>
      readSettings(args, {
        HCLOUD_TOKEN: "x".repeat(64),
        HCLOUD_NETWORK_DISABLE_ATTACHED_CHECK: "true",
        ...env,
      });
    if (exit) return expect(start).toThrow(new Error(exit));
    const hetzner = hetznerOf(nodes);
    const settled = nodes.map(({ given }) => settle(nodeOf(given), hetzner, start()));
    expect(settled.map(asRecorded)).toEqual(nodes.map(({ result }) => result));
    if (!serviceAnnotations) return;
    const privateIps = serviceAnnotations["load-balancer.hetzner.cloud/use-private-ip"] === "true";
    expect(targets(settled, { networkZone: "eu-central", privateIps }, hetzner, start()).sort()).toEqual(
      recorded,
    );
  },
);
