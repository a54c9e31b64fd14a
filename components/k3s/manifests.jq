# Which objects of the user's manifests are new, and which have left. A reference has only what names an object.
# The record is a list of {reference, created}.
include "node";

def group: .apiVersion | split("/")[:-1];
# Another version of its API is the same object.
def identity: [group, .kind, .metadata.namespace // "default", name];
def title: "\(.kind) \([.metadata.namespace // empty, name] | join("/"))";
def wanted: if .objects | type == "array" then .objects else error("the step was not told the objects that are wanted") end;
def among($references): identity | IN($references[] | identity);

def applied_by($manager): any(.metadata.managedFields[]?; .manager == $manager);

# Of the live object, or `null`.
def entry($reference; $manager): {$reference, created: (. == null), applied: applied_by($manager)};

def recorded: items | map(.data.objects | fromjson) | add // [];
def config_map($name): {apiVersion: "v1", kind: "ConfigMap", metadata: {namespace: "kube-system", $name}, data: {objects: tojson}};

# These are given the step's input.
# One under a new API version is recorded anew: the old version may be gone by the time that the object is to be deleted.
def unrecorded($record): wanted[] | select(IN($record[].reference) | not);
def with_new($record; $new):
  reduce $new[] as $entry ($record; map(select(.reference | among([$entry.reference]))) as $same
    # Under a version that the API does not serve, an object that exists looks absent.
    | . - $same + [$entry | {reference, created: (.created or (.applied and any($same[]; .created)))}]);

# The last first, so that a custom resource goes before its definition.
def departed($record): wanted as $wanted | $record | reverse[].reference | select(among($wanted) | not);
def without_departed($record): wanted as $wanted | $record | map(select(.reference | among($wanted)));

# `delete`, `keep`, or `none`. kubectl ignores the namespace of an object that can have none, so a wanted one may be the same.
def verdict($record; $reference; $live; $manager):
  if $live == null then "none"
  elif $live.metadata.namespace == null and any(wanted[]; [group, .kind, name] == ($reference | [group, .kind, name])) then "none"
  elif any($record[]; .reference == $reference and .created) and ($live | applied_by($manager))
    and $live.metadata.annotations["hetzner-k3s/keep"] != "true" then "delete"
  else "keep" end;
