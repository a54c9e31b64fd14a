# For pod-range.sh. A node's IPv4 range is a /24, and is named here by its first three numbers and a dot.
include "node";

def start: sub("[0-9]+(/24)?$"; "");

def current: first(one | .spec.podCIDRs[]? | select(endswith("/24")));

# Of a Node: the range of the bridge, if both have one and they differ.
def earlier($bridge):
  (current | start) as $now
  | [$bridge[].addr_info[].local | start] | select(index([$now]) == null)[0] // empty;

def pods_in($range):
  items[] | select((.spec.hostNetwork | not) and .status.phase == "Running" and any(.status.podIPs[]?; .ip | startswith($range)))
  | "\(.metadata.namespace) \(name)";
