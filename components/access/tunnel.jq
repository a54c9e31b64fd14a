# The host's end of the peers' tunnel, from the settings in steps.ts.

def config($key):
  "# Written by pulumi-hetzner-k3s. Changes here are lost.",
  "[Interface]", "PrivateKey = \($key | rtrimstr("\n"))", "ListenPort = \(.port)", "Address = \(.address)", "MTU = \(.mtu)", "Table = off",
  (.peers | to_entries[] | "", "# \(.key)", "[Peer]", "PublicKey = \(.value.publicKey)", "AllowedIPs = \(.value.address)/32");

# Before any address is translated, so that a node port is judged by its own number. No connection is let through
# for being established, so a port that leaves the spec is shut at once.
def rules:
  "chain inbound {", "type filter hook prerouting priority mangle; policy accept;",
  "iifname != \(.interface | tojson) accept", "ip daddr != \(.target) drop",
  "ct state related accept", "icmp type echo-request accept", "tcp dport \(.tcpPorts[]) accept",
  (.peers[] | "ip saddr \(.address) tcp dport \(.tcpPorts[]) accept", "ip saddr \(.address) udp dport \(.udpPorts[]) accept"),
  "drop", "}",
  "chain outbound {", "type filter hook postrouting priority mangle; policy accept;",
  "oifname \(.interface | tojson) ct state new drop", "}";
