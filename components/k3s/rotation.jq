# What must hold before a key of the whole cluster changes. The input is a view of cluster.jq.
include "node";
include "cluster";
include "etcd";

def servers: [.nodes[] | select(control_plane)];

# Reads the survey of etcd's members. One that missed a stage could not start, or could not read Secrets.
def obstacles:
  .wanted as $wanted | members as $members
  | [($members[] | select(.up | not) | "\(.name) is down"), (servers[] | select($wanted[name] | not) | "\(name) is leaving")] | join(", ");

# k3s puts a digest of each server's keys for Secrets on its Node.
def out_of_step:
  select(servers | map(.metadata.annotations["k3s.io/encryption-config-hash"] // empty) | unique | length > 1)
  | "the control planes have different keys for Secrets; see `k3s secrets-encrypt status`";

def in_turn: .self as $self | servers | sort_by([name == $self, name]) | names;

# These take a node's name, and the nonce of the request.
def not_restarted:
  . as {args: [$name, $run]} | select(any(.nodes[]; name == $name and (note("restarted") == $run or (note("failure") // "" | startswith($run + " ")))) | not)
  | "\($name): see `journalctl -u k3s -u hetzner-k3s-activate` there";

# Of `k3s secrets-encrypt status`.
def progress: if .enable == true and .stage and .activekey then "\(.stage) \(.activekey)" else error("k3s does not encrypt Secrets") end;

def record($generation; $replacing):
  {apiVersion: "v1", kind: "ConfigMap", metadata: {namespace: "kube-system", name: "hetzner-k3s-encryption"}, data: {$generation, $replacing}};
