# The gateway's configuration, from the settings in steps.ts.

# Link-local addresses are left out, or pods could read the gateway's own metadata. access/tunnel.jq limits the peers.
def rules:
  (.interface | tojson) as $inside |
  "chain forward {", "type filter hook forward priority filter; policy drop;",
  "ct state established,related accept", "ct state invalid drop",
  "iifname \($inside) ip saddr \(.range) oifname != \($inside) ip daddr != 169.254.0.0/16 accept",
  (.access // empty | "iifname \(.interface | tojson) oifname \($inside) accept"), "}",
  "chain leaving {", "type nat hook postrouting priority srcnat; policy accept;",
  "ip saddr \(.range) oifname != \($inside) masquerade",
  # A Network drops a sender that it has no route to.
  "ip saddr != \(.range) oifname \($inside) masquerade", "}";

# TLS passes through. k3s answers /ping to anyone, and a bare connection would fill its log with failed handshakes.
def haproxy:
  .apiPort as $port |
  "# Written by pulumi-hetzner-k3s. Changes here are lost.",
  "global", "  user haproxy", "  group haproxy", "  maxconn 4000",
  "listen api", "  bind :\($port)", "  mode tcp", "  option tcpka", "  option redispatch 1", "  retries 5",
  "  timeout connect 2s", "  timeout client 4h", "  timeout server 4h", "  timeout check 5s", "  option httpchk GET /ping",
  "  default-server check check-ssl verify none inter 1s rise 1 fall 2",
  (.apiServers | to_entries[] | "  server \(.value.name) \(.value.address):\($port)\(if .key > 0 then " backup" else "" end)");
