/** flannel's VXLAN backend, with the kernel's own devices. */
import { existsSync } from "node:fs";
import { run } from "../../run";
import { keepReconciling, type Kube } from "../kube";
import { addressOf, type ClusterSettings, type Config } from "./config";
import { persistently } from "./server";
import { DATA, read, write } from "./system";

export const CNI_FOLDER = `${DATA}/agent/etc/cni/net.d`;
const DEVICE = "flannel.1";
const MAC = "flannel.alpha.coreos.com/backend-data";
const ENDPOINT = "flannel.alpha.coreos.com/public-ip";

/** flannel ignores node-ip: without flannel-iface it takes the interface of the default route. */
export function flannelInterface(config: Config): string {
  const device = config.get("flannel-iface") ?? "eth0";
  addressOf(device);
  return device;
}

function batch(program: string, lines: string[]): Promise<string> {
  return run([program, "-batch", "-"], { input: lines.join("\n") });
}

export async function startFlannel(config: Config, settings: ClusterSettings, kube: Kube): Promise<void> {
  const link = flannelInterface(config);
  const local = addressOf(link);
  const mtu = Number(read(`/sys/class/net/${link}/mtu`)) - 50;
  const subnet = await persistently(
    "a pod range",
    async () => (await kube.nodes()).find((node) => node.metadata.name === config.nodeName)?.spec.podCIDR,
  );
  const first = (range: string): string => range.replace(/\/\d+$/, "");

  if (!existsSync(`/sys/class/net/${DEVICE}`)) {
    await batch("ip", [
      `link add ${DEVICE} mtu ${mtu} type vxlan id 1 local ${local} dev ${link} dstport 8472 nolearning`,
      `address add ${first(subnet)}/32 dev ${DEVICE}`,
      `link set ${DEVICE} up`,
    ]);
  }
  const [pods] = settings.podCidrs;
  await run(["sysctl", "net.ipv4.ip_forward=1"]);
  await run(["nft", "--file", "-"], {
    input: `table ip flannel\ndelete table ip flannel\ntable ip flannel {\nchain out {\ntype nat hook postrouting priority srcnat;\nip saddr ${pods} ip daddr != ${pods} masquerade\n}\n}\n`,
  });
  const bridge = {
    type: "bridge",
    bridge: "cni0",
    mtu,
    isDefaultGateway: true,
    hairpinMode: true,
    ipam: { type: "host-local", subnet },
  };
  write(`${CNI_FOLDER}/10-flannel.conflist`, {
    name: "cbr0",
    cniVersion: "1.0.0",
    plugins: [bridge, { type: "portmap", capabilities: { portMappings: true } }],
  });
  const endpoint = (settings.flannelExternalIp && config.split("node-external-ip")[0]) || local;
  const annotations = { [MAC]: read(`/sys/class/net/${DEVICE}/address`).trim(), [ENDPOINT]: endpoint };
  await persistently("the Node", () =>
    kube.patch(`/api/v1/nodes/${config.nodeName}`, { metadata: { annotations } }),
  );

  // As in flannel, a peer's routes are set when it changes, and not again when the device is lost.
  const known = new Set<string>();
  keepReconciling("flannel", async () => {
    for (const { metadata, spec } of await kube.nodes()) {
      const [mac, address] = [MAC, ENDPOINT].map((key) => metadata.annotations?.[key]);
      const peer = [spec.podCIDR, mac, address].join();
      if (metadata.name === config.nodeName || !mac || !spec.podCIDR || known.has(peer)) continue;
      const gateway = first(spec.podCIDR);
      await batch("bridge", [`fdb replace ${mac} dev ${DEVICE} dst ${address} self permanent`]);
      await batch("ip", [
        `neighbour replace ${gateway} lladdr ${mac} dev ${DEVICE} nud permanent`,
        `route replace ${spec.podCIDR} via ${gateway} dev ${DEVICE} onlink`,
      ]);
      known.add(peer);
    }
  });
}
