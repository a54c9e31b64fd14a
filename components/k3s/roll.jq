# Which nodes are due in a rolling update, and whether they came through it.
include "node";
include "cluster";
include "budgets";

# A Node that has registered again says nothing of its host until update.sh has run there.
def announced: note("active-revision") != null;
def changed: announced and note("active-revision") != .plan.revision;
def reboot_due: announced and (note("reboot-generation") // "0" | tonumber) < .plan.reboot;
def applied: note("applied") // "null" | fromjson;

# Control planes first. This host comes last of its kind.
def in_order(due): .self as $self | planned | map(select(due)) | sort_by([(control_plane | not), name == $self, name]);

# One control plane, or else a few workers.
def batch(due; $budgets):
  (.args[0] | tonumber) as $size | in_order(due)
  | first(.[] | select(control_plane) | name) // (map(name) | within_budgets($budgets; $size) | join(" "));

# These take the size of a batch.
def next_batch: batch(true; []);
# Reads the budgets.
def next_in_place: batch(.plan.upgrade | not; [inputs]);

# These take `start` or `reboot`.
def due: . as {$self, args: [$action]} | in_order(if $action == "start" then changed else reboot_due and name != $self end);
def due_names: due | names;
# Three lines for each: its name, and the list and the input that hold it alone.
def queue: due[] | name, ({items: [del(.plan)]} | tojson), ({nodes: {(name): .plan}} | tojson);

# A percentage is rounded down, as for a Deployment.
def most_unavailable:
  .settings.maxUnavailable // ([1, ((planned | map(select(control_plane | not)) | length) * .settings.maxUnavailablePercent / 100 | floor)] | max);

def unannounced: planned[] | select(alive and (announced | not)) | "\(name): see `journalctl -u hetzner-k3s-update` there";
def unknown_and_down: planned | map(select(announced or alive | not)) | names;

def upgrades_control_plane: any(planned[]; changed and .plan.upgrade and control_plane);
def upgrades: any(.wanted[.args[]]; .upgrade);
def is_control_plane: any(named[]; control_plane);
def node_count: .nodes | length;

def faults($strict):
  .plan as $plan | name + ": " + (
    (select($strict) | unfit), (select($strict or initialised) | differences($plan)),
    (select(changed or (announced | not)) | "it has not started its new revision; see `journalctl -u k3s -u k3s-agent -u hetzner-k3s-activate` there"));

def faults_of_unchecked:
  .settings.awaitReady as $strict | planned[] | select(announced and applied.revision != .plan.revision) | faults($strict);

def without_external_ips:
  .args[0] as $name | planned[] | select(name == $name and .plan.externalIps == [] and .metadata.annotations["k3s.io/external-ip"])
  | {"k3s.io/external-ip": null} | {metadata: {annotations: ., labels: .}} | tojson;

# These take a node's name, `start` or `reboot`, and this run's nonce.
def request: . as {$wanted, args: [$name, $action, $run]} | "\($action) \($wanted[$name] | if $action == "start" then .revision else .reboot end) \($run)";

def failure:
  . as {args: [$name, $action, $run]} | .nodes[] | select(name == $name) | note("failure") // "" | select(startswith($run + " ")) | ltrimstr($run + " ");

def unanswered:
  . as {$settings, args: [$name, $action]} | select([failure] == []) | planned | map(select(name == $name))
  | if . == [] then select($settings.owner != "autoscaler") | "\($name): it has no Node"
    else .[] | faults($settings.awaitReady), (select($action == "reboot" and reboot_due) | "\($name): it is not back from its reboot") end;

def removals: map({key: ., value: null}) | from_entries;

# k3s applies taints at registration only, removes no label, and sets no annotation. So each Node records those it was
# last given, and only they are ever taken away. The record also marks its revision as checked.
def patches:
  .settings as $settings | planned[] | (.plan.annotations // {}) as $annotations | applied as $old
  | ((.plan | {revision, labels, taints}) + if $annotations == {} then {} else {annotations: ($annotations | keys)} end) as $new
  | (if $settings.protect or ($settings.protectControlPlanes and control_plane) then "true" else null end) as $protection
  | select($old != $new or note("protected") != $protection or note("request") or (.metadata.annotations | . + $annotations != .))
  | name + " " + ({metadata: {
      annotations: (($old.annotations // [] | removals) + $annotations
        + {"hetzner-k3s/applied": ($new | tojson), "hetzner-k3s/request": null, "hetzner-k3s/protected": $protection}),
      labels: (($old.labels // []) - $new.labels | removals)}}
    * if $old == null or $old.taints == $new.taints then {} else
      ($old.taints + $new.taints | map([.key, .effect])) as $managed
      | {metadata: {resourceVersion: .metadata.resourceVersion},
         spec: {taints: ([.spec.taints[]? | select([.key, .effect] | IN($managed[]) | not)] + $new.taints)}}
      end | tojson);
