/** What nodes talk over, the cluster's ranges, and the way to the API. */
import { isOpenToAll } from "../../plan/network/firewall";
import { usualServerType } from "../init/defaults";
import { allowedNetworks } from "./access";
import type { Conversion } from "./draft";
import { mastersOf, type Pools } from "./pools";
import { either, type Setting } from "./setting";

export interface Layout {
  mesh: boolean;
  /** hetzner-k3s's `encryption`, if the mesh has not taken care of it. */
  encryption?: Setting;
}

function convertPublicNetwork({ root, draft }: Conversion, pools: Pools, ipv4: Setting): void {
  const outer = root.at("networking", "public_network");
  if (ipv4.flag() === false) {
    const reason = "The spec gains a gateway, which is one more server, for NAT and as the way in";
    for (const path of pools.paths) draft.map(ipv4, [...path, "publicNetwork"], false, reason);
    draft.set(["gateway"], { serverType: usualServerType(pools.location), location: pools.location });
  }
  ipv4.unneeded("Servers have a public IPv4 address by default");
  const ipv6 = either(outer.at("ipv6"), root.at("enable_public_net_ipv6"));
  if ((ipv6.flag() ?? true) === (ipv4.flag() ?? true)) ipv6.unneeded("IPv6 comes and goes with IPv4");
  else ipv6.unsupported("A server has public addresses in both families, or in neither");
  for (const key of ["use_local_firewall", "hetzner_ips_query_server_url"])
    outer.at(key).unneeded("Nodes have Hetzner's firewalls, which need no list of the other nodes");
}

function convertRanges({ root, draft }: Conversion): void {
  const find = (key: string): Setting => either(root.at("networking", key), root.at(key));
  const [pods, services, dns] = [find("cluster_cidr"), find("service_cidr"), find("cluster_dns")];
  const ranges = (setting: Setting): string[] | undefined => setting.text()?.split(/\s*,\s*/);
  draft.carry(pods, ["network", "podCidrs"], ranges(pods) ?? ["10.244.0.0/16"]);
  draft.map(services, ["network", "serviceCidrs"], ranges(services));
  draft.map(dns, ["k3s", "controlPlaneConfig", "cluster-dns"], dns.text());
  const domain = find("cluster_domain");
  draft.map(domain, ["k3s", "controlPlaneConfig", "cluster-domain"], domain.text());
}

function convertApi({ root, draft, legacy }: Conversion, { location }: Pools): void {
  const hostname = root.at("api_server_hostname");
  const moving = "Its DNS record still leads to the old cluster, so use another name while both run";
  draft.map(hostname, ["api", "hostname"], hostname.text(), moving);
  const balancer = root.at("create_load_balancer_for_the_kubernetes_api");
  // Before 2.0, several masters always got one.
  const wanted = balancer.flag() ?? (legacy && (mastersOf(root).at("instance_count").number() ?? 1) > 1);
  const allowed = allowedNetworks(root, "api");
  if (wanted && isOpenToAll(allowed.given ? allowed.texts() : undefined)) {
    draft.carry(balancer, ["api", "loadBalancer"], { location });
  } else if (wanted) {
    const reason = "A load balancer has no firewall, so it would open the API beyond the allowed networks";
    balancer.orDefault().unsupported(`${reason}. Use api.hostname, with a record for each control plane`);
  }
  balancer.unneeded("The API has no load balancer by default");
}

export function convertNetwork(conversion: Conversion, pools: Pools, flannel: boolean): Layout {
  const { root, draft, legacy } = conversion;
  const [inner, outer] = [root.at("networking", "private_network"), root.at("networking", "public_network")];
  const enabled = inner.at("enabled");
  const ipv4 = either(outer.at("ipv4"), root.at("enable_public_net_ipv4"));
  const existing = either(inner.at("existing_network_name"), root.at("existing_network"));
  const subnet = either(inner.at("subnet"), root.at("private_network_subnet"));
  const encryption = either(root.at("networking", "cni", "encryption"), root.at("enable_encryption"));
  const encrypted = encryption.flag() ?? !legacy;
  if (!encrypted) encryption.unneeded("A mesh is always encrypted, and a private network by default is not");

  // Here flannel encrypts nothing, so only a mesh keeps that traffic from being sent in the clear.
  const forEncryption = flannel && encrypted && ipv4.flag() !== false && !existing.given;
  const mode = ["network", "mode"];
  const mesh = enabled.flag() === false || pools.external || forEncryption;
  if (!mesh) {
    draft.carry(enabled, mode, "private");
    draft.map(subnet, ["network", "nodeCidrs"], subnet.text() && [subnet.text()]);
  } else if (enabled.flag() === false) {
    draft.map(enabled, mode, "mesh", "Nodes talk over WireGuard, between their public addresses");
  } else {
    draft.set(mode, "mesh");
    const reason = pools.external
      ? "The spec has a WireGuard mesh instead, which external nodes can join"
      : "The spec has a WireGuard mesh instead, since flannel on a private network is not encrypted here. " +
        'If you need the Network more, set network.mode to "private"';
    enabled.orDefault().unsupported(reason);
  }
  if (mesh && encrypted) encryption.orDefault().mapped(mode, "The mesh encrypts all traffic between nodes");
  subnet.unneeded("The mesh has its own CIDR");
  existing.unsupported(
    "The spec does not use that Network. To join it, give its ID as network.id, and a free part of it as network.nodeCidrs",
  );

  convertPublicNetwork(conversion, pools, ipv4);
  convertRanges(conversion);
  convertApi(conversion, pools);
  return { mesh, encryption: encrypted && !mesh ? encryption.orDefault() : undefined };
}
