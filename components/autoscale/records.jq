# What the join loop leaves for people to read.
include "node";

# The kubelet too gives the Node's name for its UID, and `kubectl describe node` looks for that.
def event($self; $words):
  $words as [$name, $type, $reason, $message] | (now | todate) as $time
  | {apiVersion: "v1", kind: "Event", metadata: {namespace: "default", generateName: "\($name)."},
     involvedObject: {apiVersion: "v1", kind: "Node", $name, uid: $name}, $type, $reason, message: $message[:1000],
     source: {component: "hetzner-k3s-join-loop", host: $self}, count: 1, firstTimestamp: $time, lastTimestamp: $time};

# Of all that an attempt printed: the failure that a script explained, and k3s's or ssh's last error.
# The rest stays in the journal, since a set-up script's output may hold secrets.
def reason($whole):
  ($whole | split(" Its output ends:")[0] // "" | rtrimstr("\n") + "\n") as $log | ($log | split("\n")) as $lines
  | [first($lines[] | capture("^[a-z0-9-]+-[0-9a-f]+: (?<text>.+)").text) // $lines[-2] // "",
     ($log | split("--- its last errors\n")[1] // "" | split("\n")[:-1] | map(select(test("^[A-Z][a-z]{2} [ 0-9]{2} ")))[-1] // empty),
     ($lines | map(select(test("^(ssh: |Host key verification|root@.*Permission denied)")))[-1] // empty)]
  | join("; ") | gsub("[[:cntrl:]]"; "") | .[:800];

# Patches for the ConfigMap of failures, which has a key for each server.
def failure($server; $settings; $self; $reason; $gaveUp):
  $server.labels["hcloud/node-group"] as $group
  | {data: {($server.name): ({$group, digest: $settings.groups[$group].digest, $reason, at: (now | floor), $gaveUp,
      on: $self, unit: "hetzner-k3s-join-loop"} | tojson)}};

# In jq 1.6, `?` within map_values loses every entry.
def failures($list): $list | items | map(.data // {}) | add // {} | with_entries(.value = (.value | fromjson? // {}));
def without($names): select($names != []) | {data: ($names | map({key: ., value: null}) | from_entries)};

# That of a server which is gone stays until its group has other settings or a later server has joined, and for an hour at most.
def outdated($list; $servers; $settings):
  without([failures($list) | to_entries[] | .key as $name | .value
    | . as {$group, $at} | select(all($servers[]; .name != $name))
    | select(.digest != $settings.groups[$group // ""].digest or now - ($at // 0) > 3600
      or any($servers[]; .labels["hcloud/node-group"] == $group and .labels["hetzner-k3s/joined"] and .since > $at - 60))
    | $name]);
