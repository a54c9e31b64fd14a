# Who leaves, and in which order.
include "node";
include "cluster";

def workers: departing | map(select(control_plane | not)) | names;
# The dead ones first, since etcd lets no living member go whose vote it needs.
def control_planes: departing | map(select(control_plane)) | sort_by(alive) | names;

# Takes names. Reads etcd's members as they were, and then the API's EndpointSlices.
def among_endpoints:
  .args as $names | [inputs] | (last | [items[].endpoints[]?.addresses[]]) as $listed | .[:-1][]
  | select((.name | IN($names[])) and (.url | capture("//\\[?(?<host>.+?)\\]?:6443$").host | IN($listed[])))
  | "\(.name) is still in the EndpointSlice default/kubernetes";

def rebooted: . as {$self, args: [$generation]} | any(.nodes[]; name == $self and note("reboot-generation") == $generation);
