# The join loop's Secret and Lease. `$list` has those of the two that exist.
include "node";
include "lease";

def secret($name; $settings):
  {apiVersion: "v1", kind: "Secret", metadata: {namespace: "kube-system", $name}, data: {settings: ($settings | tojson | @base64)}};

def of_kind($list; $kind): $list | items | map(select(.kind == $kind))[0];
def settings($list): of_kind($list; "Secret") | .data.settings // "bnVsbA==" | @base64d | fromjson;
def version($list): of_kind($list; "Secret").metadata | "\(.uid)-\(.resourceVersion)";

def mode($list): settings($list) | if . == null then "absent" elif .groups == {} and .repair == null then "idle" else "working" end;

# With no live holder, no server is being joined.
def unsettled($list):
  of_kind($list; "Lease") | select(. and live and (paused | not) and note("settled") != version($list))
  | "see `journalctl -u hetzner-k3s-join-loop` on \(.spec.holderIdentity)";

# Of the autoscaler's status. It changes when a server is bought or deleted.
def targets($list): [of_kind($list; "ConfigMap").data.status // "" | scan("cloudProviderTarget: *([0-9]+)")[]] | join(",");

# One line for loop.sh. A control plane that is leaving is not among those that the servers' firewall lets in.
def view($list; $self):
  of_kind($list; "Lease") as $lease
  | [mode($list), version($list), (settings($list) | (.controlPlanes // [$self] | any(. == $self)), .repair != null),
     $lease.metadata.resourceVersion // "none", ($lease.spec.leaseDurationSeconds // 0 | floor),
     ($lease == null or $lease.spec.holderIdentity == $self), targets($list)] | join(" ");

# It is refused if the Lease has changed since it was read.
def claim($list; $name; $self; $seconds; $settled):
  held($name; $self; $seconds)
  | .metadata += {resourceVersion: of_kind($list; "Lease").metadata.resourceVersion, annotations: {"hetzner-k3s/settled": $settled}};
