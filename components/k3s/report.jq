# Puts together what report.sh has found. A part that got no answer is an empty text.
include "node";
include "snapshots";

def nodes:
  try (fromjson | items | map({name: name, ready: ready, alive: alive, cordoned: (.spec.unschedulable == true),
    version: (note("version") // .status.nodeInfo.kubeletVersion // "")})) catch null;

def members: [split("\n")[] | split(" ")[0] // empty] | select(. != []) // null;

# Takes what `wg show latest-handshakes` has printed.
def handshakes($list; $self):
  ([split("\n")[] | split("\t") | select(length == 2) | {key: .[0], value: (.[1] | tonumber)}] | from_entries) as $times
  | if $list == "" then null else
      $list | fromjson.members | del(.[$self]) | map_values(.roaming // . | select(.revoked | not))
      | map_values([$times[.publicKey, (.nextKey // empty)] | numbers | select(. > 0) | now - . | floor] | min)
    end;

def last_snapshot: files({}) | map(.time) | max;
