/** SSH and the firewalls. */
import type { Conversion } from "./draft";
import { nameGiver } from "./pools";
import { either, type Setting } from "./setting";

const OWN_KEY = "The stack generates its own SSH key, and pins each host key";

function listSsh({ root }: Conversion): void {
  const ssh = root.at("networking", "ssh");
  const port = either(ssh.at("port"), root.at("ssh_port"));
  if (port.number() === 22) port.unneeded("That is the default");
  else port.unsupported("Cloud servers have SSH on port 22. Limit it with access.ssh");
  for (const key of [
    either(ssh.at("public_key_path"), root.at("public_ssh_key_path"), root.at("ssh_key_path")),
    ssh.at("existing_ssh_key_name"),
  ])
    key.unsupported("To log in with that key too, put its public line in ssh.authorizedKeys");
  for (const key of ["private_key_path", "use_agent"]) ssh.at(key).unneeded(OWN_KEY);
  for (const key of ["private_ssh_key_path", "use_ssh_agent", "verify_host_key"])
    root.at(key).unneeded(OWN_KEY);
  const inside = ssh.at("use_private_ip");
  if (inside.flag()) inside.unsupported("Reach private addresses through ssh.bastion, or a gateway");
  inside.unneeded("That is the default");
}

function convertRules({ draft }: Conversion, rules: Setting): void {
  const nameFor = nameGiver();
  for (const rule of rules.items()) {
    const protocol = rule.at("protocol").text()?.toLowerCase() ?? "tcp";
    const port = rule.at("port").text() ?? "any";
    if ((rule.at("direction").text()?.toLowerCase() ?? "in") !== "in") {
      rule.unsupported("Outgoing traffic is not filtered");
    } else if (protocol === "icmp") {
      rule.unneeded("ICMP is always open");
    } else if (!["tcp", "udp"].includes(protocol)) {
      rule.unsupported("A rule is for TCP or UDP");
    } else if (port.toLowerCase() === "any") {
      rule.unsupported("A rule for all ports would open the kubelet's too. Name the ports in access.rules");
    } else {
      const base = ["access", "rules", nameFor(rule.at("description").text() ?? "", "rule")];
      for (const key of ["description", "direction"]) rule.at(key).mapped(base);
      draft.map(rule.at("protocol"), [...base, "protocol"], protocol);
      draft.map(rule.at("port"), [...base, "port"], port);
      draft.map(rule.at("source_ips"), [...base, "sources"], rule.at("source_ips").texts());
      rule.at("destination_ips").unneeded("The rule is for incoming traffic");
    }
  }
}

function convertNodePorts({ root, draft, legacy }: Conversion): void {
  const [open, range] = [
    root.at("networking", "node_port_firewall_enabled"),
    root.at("networking", "node_port_range"),
  ];
  if (open.flag()) draft.map(open, ["access", "nodePorts"], ["0.0.0.0/0", "::/0"]);
  else if (open.given) open.unneeded("Node ports are closed by default");
  else if (!legacy)
    open.orDefault().unsupported("Node ports are closed, but to load balancers. access.nodePorts opens them");
  // Kubernetes has no range of one port.
  if (range.text()?.includes("-"))
    draft.map(range, ["k3s", "controlPlaneConfig", "service-node-port-range"], range.text());
  range.unsupported("Open a single port with access.rules");
}

export function allowedNetworks(root: Setting, key: "ssh" | "api"): Setting {
  return either(root.at("networking", "allowed_networks", key), root.at(`${key}_allowed_networks`));
}

export function convertAccess(conversion: Conversion): void {
  const { root, draft } = conversion;
  for (const key of ["ssh", "api"] as const) {
    const ranges = allowedNetworks(root, key);
    if (ranges.given) draft.map(ranges, ["access", key], ranges.texts());
  }
  convertRules(conversion, root.at("networking", "allowed_networks", "custom_firewall_rules"));
  convertNodePorts(conversion);
  listSsh(conversion);
}
