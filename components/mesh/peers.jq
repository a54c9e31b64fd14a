# The peer list: every member's public key, endpoint, addresses and owner, by name.
#
#   {"members": {NAME: {"version", "publicKey", "endpoint", "addresses", "hub", "owner"} or {"version", "revoked"}}}
#
# Two lists are merged entry by entry, and the higher version wins. So a hub that was away, or is
# new, can undo nothing, and it does not matter which hub a member asks.
#
# While a member's key is rotated, its entry also has "nextKey", and "switch" once it is its turn. Every other member has that key
# as a peer without addresses, and gives it the member's addresses at its first handshake.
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

# A step gives a member's key as it will be, and "previousKey" if it had yet to switch. That may be long past.
def as_listed($known):
  if .previousKey and (.previousKey | IN($known.publicKey, $known.nextKey)) then .nextKey = .publicKey | .publicKey = .previousKey else . end
  | del(.previousKey);
def all_as_listed($known): with_entries(.key as $name | .value |= as_listed($known[$name]));
def with_next_key: .publicKey = .nextKey | del(.nextKey, .switch);

# The hubs come once, with version 0, so that whatever the member learns from them later wins.
def seeds($hubs): peers as $known | $hubs | all_as_listed($known) | map_values(. + {version: 0, hub: true});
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
  | .members += ($new | all_as_listed($known) | map_values(.owner = $owner) | with_entries(select(.value != ($known[.key] | del(.version))) | .value |= (.version = $version | stored)));

# They were given the hubs' next keys alone.
def too_early($new; $owner):
  peers as $known | select($owner == "stack" and any(admitted($new; $owner) | peers[]; .hub and .nextKey))
  | [$new | to_entries[] | select([.value | .publicKey, (.previousKey // empty)] - [$known[.key] | .publicKey, .nextKey] == [.value | .publicKey, (.previousKey // empty)]).key]
  | join(", ");

# The entry stays, since an older list would otherwise bring the member back.
def pruned($names; $owner):
  next_version as $version | ($names | map({key: ., value: true}) | from_entries) as $wanted
  | .members |= with_entries(
    if $wanted[.key] or (.value | opened | .revoked or (belongs_to($owner) | not)) then . else .value = {$version, revoked: true} end);

def others($name): peers | del(.[$name]) | map_values(select(.revoked | not));
# `$switched` is a text with the next keys that have made a handshake here.
def in_use($switched): if .nextKey and (.nextKey | inside($switched)) then with_next_key else . end;

def config($self; $key; $switched):
  "# Written from the peer list by pulumi-hetzner-k3s. Changes here are lost.",
  "[Interface]", "PrivateKey = \($key | rtrimstr("\n"))", "ListenPort = \($self.port)",
  "Address = \($self.addresses | join(", "))", "MTU = \($self.mtu)", "Table = off",
  # Without the line Endpoint, `wg syncconf` keeps the one that WireGuard has learnt. Before 2026, only a 0 ends a keepalive.
  (others($self.name) | map_values(in_use($switched)) | to_entries[] | .key as $name | .value
    | ("", "# \($name)", "[Peer]", "PublicKey = \(.publicKey)", "Endpoint = \(.endpoint // empty)",
       "AllowedIPs = \(.addresses | join(", "))", "PersistentKeepalive = \($self.keepalive // 0)"),
      # A member that was away when a hub switched finds that out by trying.
      (select(.nextKey) | "", "# \($name), after its rotation", "[Peer]", "PublicKey = \(.nextKey)", "Endpoint = \(.endpoint // empty)",
       "PersistentKeepalive = \($self.keepalive // if .hub then 5 else 0 end)"));

def ipv4_of_others($name): others($name)[].addresses[] | select(contains(":") | not);
def awaited_keys($name; $switched): others($name)[] | in_use($switched).nextKey // empty;
def key_to_use($name): peers[$name] | if .switch then .nextKey else .publicKey end // empty;

def rotating($self): peers | to_entries | map(select(.value.nextKey)) | sort_by([.value.hub, .key == $self, .key]) | map(.key) | join(" ");
def behind($generation): [others("") | to_entries[] | select((.value.keyGeneration // 0) < $generation).key] | join(", ");

def edited($name; edit): next_version as $version | .members[$name] |= (opened as $entry | if $entry.nextKey then $entry | edit | .version = $version | stored else . end);
def told_to_switch($name): edited($name; .switch = true);
def switched($name): edited($name; with_next_key);

# Of two outputs of `wg show transfer`.
def silent($self; $before; $now):
  ([$before, $now] | map([split("\n")[] | split("\t") | select(length == 3) | {key: .[0], value: (.[1] | tonumber)}] | from_entries)) as [$old, $new]
  | [others($self) | to_entries[] | select(any(.value | .publicKey, (.nextKey // empty); ($new[.] // 0) > ($old[.] // 0)) | not).key] | join(", ");

# For a member behind NAT: the addresses of those that cannot dial it.
def to_greet($self): select($self.keepalive) | ipv4_of_others($self.name);

def hubs($self): members | del(.[$self.name]) | .[] | select(.hub) | .addresses[] | select(contains(":") | not);
