# The one node that a person has asked to reboot or replace. The input is a view of cluster.jq.
include "node";
include "drain";

def target: .settings.node as $name | first(.nodes[] | select(name == $name)) // null;

def state: target | {alive: alive, bootId: (.status.nodeInfo.bootID // "")};
def is_member: .settings.node as $name | any(inputs; .name == $name);
def is_protected: target | note("protected") != null;
def is_cordoned_by_us: target | note("cordoned") != null;

# Two that are drained together would both pass the check of the quorum.
def other_control_plane_away:
  .settings.node as $name | .nodes | map(select(control_plane and name != $name and note("cordoned"))) | names;

# Reads the list of PersistentVolumes. It goes by the name, since a dead server's Node may be gone.
def local_volumes:
  [.settings.node] as $names | input | items | map(select(lost_with($names; $names)) | name) | join(", ");

# Takes the boot ID of the host that asks. With no API, the one from before its reboot could not be read.
def not_back:
  . as {$settings, $self, args: [$own]} | target
  | if . == null then "it has no Node"
    elif (.status.nodeInfo.bootID | . == $settings.bootId or ($settings.node == $self and . != $own)) or (alive | not) then "its kubelet has not reported since the reboot"
    else select($settings.awaitReady) | unfit end;
