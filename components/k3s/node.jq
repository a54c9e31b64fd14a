# Questions about a Node.
def name: .metadata.name;
def holds($type): any(.status.conditions[]?; .type == $type and .status == "True");
def ready: holds("Ready");
# Its kubelet reports, though it may not be Ready for want of a CNI.
def alive: any(.status.conditions[]?; .type == "Ready" and .status != "Unknown");
def initialised: all(.spec.taints[]?; .key != "node.cloudprovider.kubernetes.io/uninitialized");
def control_plane: .metadata.labels["node-role.kubernetes.io/control-plane"] != null;
def host: .metadata.labels["hetzner-k3s/host"];
def note($key): .metadata.annotations["hetzner-k3s/" + $key];
def addresses($type): [.status.addresses[]? | select(.type == $type) | .address];
def names: map(name) | join(" ");

def node_group: .metadata.labels["hetzner-k3s/node-group"];
# A node names its owner only once it is Ready, and has its labels from the start.
def owner: note("owner") // if node_group then "autoscaler" else "stack" end;
def in_cluster($settings): .metadata.labels["hetzner-k3s/cluster"] == $settings.cluster;
def autoscaled($settings): in_cluster($settings) and node_group != null and (control_plane | not);

# Whether a step with these settings may retire it.
def ours($settings): in_cluster($settings) and owner == ($settings.owner // "stack");

# What kubectl printed, checked: an error's message must not pass for a list with nothing in it.
def items:
  if type == "object" and (.items | type == "array" and all(name | type == "string")) then .items
  else error("kubectl did not print a list") end;
def one: if name | type == "string" then . else error("kubectl did not print a Node") end;

# Each way in which a Node is not yet fit for work.
def unfit:
  one | (select(ready | not)
    | "it is not Ready (\(first(.status.conditions[]? | select(.type == "Ready") | .message) // "no status yet"))"),
  (select(initialised | not) | "no cloud controller has initialised it");

def outside_etcd: one | select(holds("EtcdIsVoter") | not) | "it is not a voting member of etcd";

# A Node's conditions outlast its kubelet, so only those count that it has reported since k3s started.
# That time is as systemd prints it.
def reported_since($time; $strict):
  ($time | split(" ") | "\(.[1])T\(.[2])Z" | fromdate) as $started
  | any(.status.conditions[]; .type == "Ready" and (.lastHeartbeatTime | fromdate) >= $started) and (ready or ($strict | not));

# Each way in which a Node differs from its plan.
def differences($plan):
  (select(addresses("InternalIP") != $plan.internalIps)
    | "its InternalIP is \(addresses("InternalIP")), not \($plan.internalIps)"),
  (select(addresses("ExternalIP") != $plan.externalIps)
    | "its ExternalIP is \(addresses("ExternalIP")), not \($plan.externalIps)"),
  (select($plan.providerId and .spec.providerID != $plan.providerId)
    | "its provider ID is \(.spec.providerID), not \($plan.providerId)");
