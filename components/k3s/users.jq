# The objects that give people access. The input is the step's settings.
include "node";

def home: "hetzner-k3s-users";
def own($name): {metadata: {$name, labels: {"hetzner-k3s/access": "true"}}};
def rbac: "rbac.authorization.k8s.io";
def secret_of: "\(.key).\(.value)";
def list: select(. != []) | {apiVersion: "v1", kind: "List", items: .};

def accounts:
  .users | to_entries[]
  | ({apiVersion: "v1", kind: "ServiceAccount", automountServiceAccountToken: false} + own(.key)),
    ({apiVersion: "v1", kind: "Secret", type: "kubernetes.io/service-account-token"} + own(secret_of)
      * {metadata: {annotations: {"kubernetes.io/service-account.name": .key}}})
  | .metadata.namespace = home;

def bindings:
  .grants[]
  | (own(.binding) + {apiVersion: "\(rbac)/v1", roleRef: {apiGroup: rbac, kind: "ClusterRole", name: .clusterRole},
      subjects: [{kind, name: .subject} + if .kind == "Group" then {apiGroup: rbac} else {namespace: home} end]}) as $binding
  | if .namespaces then .namespaces[] as $namespace | $binding * {kind: "RoleBinding", metadata: {$namespace}}
    else $binding + {kind: "ClusterRoleBinding"} end;

def wanted: [accounts, bindings] | list;

def identity: {apiVersion, kind, metadata: (.metadata | {name, namespace} | map_values(values))};
# Bindings first: the API server remembers a token for ten seconds.
def unwanted($lists): [$lists[] | items[] | identity] - [accounts, bindings | identity] | sort_by(.kind | endswith("Binding") | not) | list;

def absent($namespaces): ([.grants[].namespaces[]?] | unique) - [$namespaces | items[] | name];
def to_make($namespaces):
  absent($namespaces) + [select(.users != {}) | home] | map({apiVersion: "v1", kind: "Namespace", metadata: {name: .}}) | list;

def unknown_roles($roles): ([.grants[].clusterRole] | unique) - [$roles | items[] | name] | join(", ");

def tokens($secrets):
  .users | with_entries(secret_of as $name | .value = (first($secrets | items[] | select(name == $name) | .data.token // empty | @base64d)
    // error("the Secret \($name) has no token yet")));
