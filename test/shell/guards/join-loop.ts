/** The rows of conditions.ts for the scripts that join servers and clear up after them. */
// prettier-ignore
export const ROWS = [
  ["autoscale/loop.sh", "((SECONDS - seen_at < DURATION))", "((SECONDS - seen_at < LEASE_SECONDS))", "join-loop", "stays with a restore"],
  ["autoscale/loop.sh", '[[ $LEASE_VERSION == "$seen" ]] ||', "[[ -n $seen ]] ||", "join-loop", "stood still"],
  ["autoscale/loop.sh", "&& $ELIGIBLE == true && $FREE == true &&", "&& $ELIGIBLE == true &&", "join-loop", "stays with a restore"],
  ["autoscale/loop.sh", "!= absent && $ELIGIBLE == true", "!= absent", "join-loop", "that is leaving"],
  ["autoscale/loop.sh", "  ((STATUS == 0)) || return 0\n", "", "join-loop", "claim it at once"],
  ["autoscale/loop.sh", '"$((left > 0 ? left : 1))"', "30", "join-loop", "cannot be renewed"],
  ["autoscale/loop.sh", '|| SETTLED=""', "|| true", "join-loop", "settled only when"],
  ["autoscale/loop.jq", 'resourceVersion: of_kind($list; "Lease").metadata.resourceVersion, ', "", "join-loop", "claim it at once"],

  ["autoscale/reconcile.sh", "[[ $FOUND == false ]] || continue", "", "reconcile", "not listed but exists"],
  ["autoscale/cloud.sh", '"$status $code" != "404 not_found"', "$status != 404", "reconcile", "not Hetzner's"],
  ["autoscale/servers.jq", ".meta.pagination.total_entries == $count", "true", "reconcile", "list shifts"],
  ["autoscale/servers.jq", 'mark("cluster") == $settings.cluster', "true", "reconcile", "admit no server"],
  ["autoscale/servers.jq", '$settings.groups[group // ""] != null', "true", "reconcile", "admit no server"],
  ["autoscale/servers.jq", ".value - $held == .value", "true", "reconcile", "give out no number"],
  ["autoscale/servers.jq", "(alive | not)", "true", "reconcile", "suspect only"],
  ["autoscale/servers.jq", "[$servers[] | peer]", "[]", "reconcile", "revoke only"],
  ["autoscale/servers.jq", "any(.value.addresses[]; IN($held[]))", "false", "reconcile", "revoke only"],
  ["autoscale/volumes.jq", 'note("held") and', "true and", "reconcile", "hold a node"],

  ["autoscale/remote.sh", "StrictHostKeyChecking=yes", "StrictHostKeyChecking=no", "enrol", "another host key"],
  ["autoscale/calls.jq", "select(all($result", "select(true or all($result", "enrol", "mesh/up.sh prints no proper key"],
  ["autoscale/enrol.sh", "[[ $hopeless == true ]] || return 0", "", "enrol", "joined it meanwhile"],
  ["autoscale/enrol.sh", "  read_server\n  list_nodes", "  list_nodes", "enrol", "joined it meanwhile"],
  ["autoscale/servers.jq", 'admissible($settings) and (mark("joined") | not)', '(mark("joined") | not)', "enrol", "is hopeless only"],
  ["autoscale/servers.jq", '(mark("joined") | not) and now', "now", "enrol", "is hopeless only"],
  ["autoscale/servers.jq", "now - .since > $settings.provisionSeconds + 30", "true", "enrol", "is hopeless only"],
  ["autoscale/servers.jq", "(has_node($nodes | map(select(ready))) | not)", "true", "enrol", "is hopeless only"],
];
