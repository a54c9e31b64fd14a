# What every query of nodes.sh is given, and the questions that several steps ask.
include "node";

def of($lists; $settings; $input; $self; $args):
  if ($input.nodes | type) != "object" or ($settings.cluster | type) != "string"
  then error("the step was not told its cluster and the nodes that are wanted")
  else {nodes: [$lists | (.[0], .[1:][]) | items[]], wanted: $input.nodes, $settings, $self, $args} end;

def named: (.args | INDEX(.)) as $names | [.nodes[] | select($names[name])];
def planned: .wanted as $wanted | [.nodes[] | select($wanted[name]) | .plan = $wanted[name]];
def in_wanted_groups: .settings as $settings | [.nodes[] | select(autoscaled($settings) and (node_group | IN($settings.groups[]?)))];
# The autoscaler abandons the nodes of a group that it no longer has.
def departing:
  . as {$wanted, $settings}
  | [.nodes[] | select((ours($settings) or autoscaled($settings)) and ($wanted[name] | not) and (node_group | IN($settings.groups[]?) | not))];

# Of the names given. One that has no Node is down.
def down: .args - [.nodes[] | select(alive) | name] | join(" ");
# The wanted names that have no Node.
def absent: (.wanted | keys) - [.nodes[] | name] | join(", ");
