# The peer list: every member's public key, endpoint, addresses and owner, by name.
#
#   {"members": {NAME: {"version", "publicKey", "endpoint", "addresses", "hub", "owner"} or {"version", "revoked"}}}
#
# Two lists are merged entry by entry, and the higher version wins. So a hub that was away, or is
# new, can undo nothing, and it does not matter which hub a member asks.
#
# A member behind NAT has no endpoint, of which an earlier runtime would make a configuration that does not load.
# So it is stored as {"version", "revoked", "roaming": ENTRY}, which such a runtime passes over and passes on.

def members: .members | if type == "object" and all(.[]; .version | type == "number") then . else error("this is no peer list") end;
def opened: if .roaming then .roaming + {version} else . end;
def stored: if .endpoint then . else {version, revoked: true, roaming: del(.version)} end;
def peers: members | map_values(opened);
def belongs_to($owner): (.owner // "stack") == $owner;

# Above all that this hub knows. The clock orders the edits of different hubs.
def next_version: [(now * 1000 | floor), (members[].version + 1)] | max;

def merged($other):
  .members = ([., $other] | map(members | to_entries) | add | group_by(.key) | map(max_by([.value.version, .value])) | from_entries);

# The hubs come once, with version 0, so that whatever the member learns from them later wins.
def seeds($hubs): $hubs | map_values(. + {version: 0, hub: true});
def seeded($hubs): merged({members: seeds($hubs)});
# In one edit, so that a hub that is still the same stays a peer throughout.
def reseeded($hubs): .members = (members | map_values(select(.hub | not))) + seeds($hubs);

def clashes($new):
  [peers + $new | to_entries[] | {name: .key, held: (.value.addresses[]?, .value.publicKey // empty)}]
  | group_by(.held)[] | select(length > 1) | "\(map(.name) | join(" and ")) would both have \(.[0].held).";

def of_others($new; $owner):
  [peers | to_entries[] | select($new[.key] and (.value | .revoked or belongs_to($owner) | not)).key] | join(", ");

def admitted($new; $owner):
  next_version as $version | peers as $known
  | .members += ($new | map_values(.owner = $owner) | with_entries(select(.value != ($known[.key] | del(.version))) | .value |= (.version = $version | stored)));

# The entry stays, since an older list would otherwise bring the member back.
def pruned($names; $owner):
  next_version as $version | ($names | map({key: ., value: true}) | from_entries) as $wanted
  | .members |= with_entries(
    if $wanted[.key] or (.value | opened | .revoked or (belongs_to($owner) | not)) then . else .value = {$version, revoked: true} end);

def config($self; $key):
  "# Written from the peer list by pulumi-hetzner-k3s. Changes here are lost.",
  "[Interface]", "PrivateKey = \($key | rtrimstr("\n"))", "ListenPort = \($self.port)",
  "Address = \($self.addresses | join(", "))", "MTU = \($self.mtu)", "Table = off",
  # Without the line Endpoint, `wg syncconf` keeps the one that WireGuard has learnt. Before 2026, only a 0 ends a keepalive.
  (peers | to_entries[] | select(.key != $self.name and (.value.revoked | not))
    | "", "# \(.key)", "[Peer]", "PublicKey = \(.value.publicKey)", "Endpoint = \(.value.endpoint // empty)",
      "AllowedIPs = \(.value.addresses | join(", "))", "PersistentKeepalive = \($self.keepalive // 0)");

# For a member behind NAT: the addresses of those that cannot dial it.
def to_greet($self): select($self.keepalive) | peers | del(.[$self.name]) | .[].addresses[]? | select(contains(":") | not);

def hubs($self): members | del(.[$self.name]) | .[] | select(.hub) | .addresses[] | select(contains(":") | not);
