# The steps of one autoscaled server: what the stack would give them, with this server in the place of the placeholders.
include "node";
include "servers";

# What each query is given. `host` is the digest of the server's ID.
def of($server; $settings; $peers; $self; $host):
  {$server, $settings, $self, $host, held: $peers.members[$server | peer].addresses,
   hubs: ($peers.members | with_entries(select(.value.hub)) | map_values({publicKey, endpoint, addresses, hub} + ({nextKey} | map_values(values))))};

def own: .settings.groups[.server | group];
def public_ipv4: .server.public_net.ipv4.ip // error("the server has no public IPv4 address");

def lease:
  .settings.link.network as $id
  | first(.server.private_net[] | select("\(.network)" == $id)) // error("the server is not attached to the cluster's Network");

def ssh_address: if own.egress then lease.ip else public_ipv4 end;

# After `max` was lowered, only the peer list has the addresses of the higher numbers.
def node_ips:
  if .settings.mesh
  then own.addresses[(.server | mark("number") | tonumber) - 1] // .held // error("its number is above the pool's max")
  else [lease.ip] end;

def of_family($ipv6): first(node_ips[] | select(contains(":") == $ipv6)) // null;

def values_of_placeholders: {
  "<node-name>": .server.name, "<server-id>": "\(.server.id)", "<host-digest>": .host,
  "<node-ipv4>": of_family(false), "<node-ipv6>": of_family(true),
  "<public-ipv4>": .server.public_net.ipv4.ip, "<public-ipv6>": (.server.public_net.ipv6.ip // "" | sub("/64$"; "1"))};

def filled($values): gsub("(?<word><[a-z0-9-]+>)"; $values[.word] // .word);

# Only where the plan puts them, so that a user's text stays as it is. A list is in the secret part if one of its items is.
def config($part):
  values_of_placeholders as $values
  | def where($start): map(if test($start) then filled($values) else . end);
  $part | with_entries(
    if .key | IN("node-name", "node-ip", "node-external-ip") then .value |= filled($values)
    elif .key == "node-label" then .value |= where("^hetzner-k3s/host=")
    elif .key == "kubelet-arg" then .value |= where("^(node-ip|provider-id)=")
    else . end);

# A label's value has no "+" or "/", and a letter or digit at each end. All Ed25519 keys begin alike.
def key_start: "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI";
def key_label($result):
  $result.hostKey | select(startswith(key_start)) | ltrimstr(key_start) | "k" + gsub("\\+"; "-") + "k" | gsub("/"; "_");
def host_key: (.server | mark("host-key") | values | key_start + (.[1:-1] | gsub("-"; "+") | gsub("_"; "/"))) // own.hostKey;

def command($verb; $script; $node; $settings; $once): [$verb, $script, $node, ($settings, $once | tojson)] | @sh;
def setup_input: own | {script: .scriptText} | map_values(values);

# Each prints two lines: the arguments for load-input.sh, and the step's input.
def first_contact: command("run"; "cloud/first-contact.sh"; .server.name; {}; .settings.headStart), {};

def client_key: command("run"; "host/client-key.sh"; .server.name; {}; {}), .settings.clientKey;

def endpoint: "\(public_ipv4):\(.settings.mesh.port)";
def tunnel:
  .settings.mesh as $mesh
  | command("install"; "mesh/up.sh"; .server | peer;
      ($mesh | del(.generation)) + {hub: false, endpoint: endpoint, setup: own.setup,
        addresses: ([node_ips, $mesh.cidrs] | transpose | map("\(.[0])/\(.[1] | split("/")[1])"))};
      {generation: $mesh.generation, hubs}),
    setup_input;

def link:
  command("install"; "link/link.sh"; .server.name;
    (.settings.link | del(.network)) + {address: lease.ip, mac: lease.mac_address, setup: own.setup} + (own | {egress} | map_values(values)); {}),
  setup_input;

# This control plane comes first, since it is up, and its hub knows the newcomer already.
def k3s:
  .settings as $settings
  | command("run"; "k3s/join.sh"; .server.name; own.join + {config: config(own.join.config)};
      {servers: ([$settings.servers[.self] // empty] + [$settings.servers[]])}),
    {files: $settings.files, config: config(own.secretConfig)};

# The key goes into every member's configuration, where other text would break the tunnel or be run as a command.
def admission($result):
  select(all($result | .publicKey, (.previousKey // empty); type == "string" and test("\\A[A-Za-z0-9+/]{43}=\\z")) and $result.publicKey)
  | ($result | {publicKey, previousKey, keyGeneration: (.keyGeneration | numbers // null)} | map_values(values)) as $keys
  | {members: {(.server | peer): ($keys + {endpoint: endpoint, addresses: node_ips, hub: false})}};

# For k3s/roll.sh.
def expectation($result):
  values_of_placeholders as $values
  | {nodes: {(.server.name): (own.expectation + ($result | {revision, nonce, upgrade}) + {host}
      | (.internalIps[], .externalIps[], .providerId) |= filled($values))}};
