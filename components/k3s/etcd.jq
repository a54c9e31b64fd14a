# etcd's members. After etcd.sh has surveyed them, each is {name, url, answers}, under its node's name.
include "node";
include "cluster";

# Of k3s's /db/info. When etcd does not answer, some versions make up a list of one member, which has no ID.
def voters:
  if (.members | length) > 0 and all(.members[]; .ID) then .members[] else error("k3s did not list etcd's members") end
  | select(.name and (.isLearner | not))
  | "\(.name | sub("-[^-]*$"; "")) \(.peerURLs[0] | sub("^http:"; "https:") | sub(":2380$"; ":6443"))";

# The survey, with `up` for those whose k3s answers and whose kubelet reports. A Node looks well for a minute after its death.
def members: [.nodes[] | select(alive) | name] as $alive | [inputs | .up = (.answers and (.name | IN($alive[])))];

def majority_of($count): (map(select(.up)) | length) > $count / 2;

# If those that stay have a majority among themselves, etcd has one after each single departure too.
def quorum_lost_by_retiring:
  (departing | map(name)) as $leaving | members | map(select(.name | IN($leaving[]) | not))
  | select(majority_of(length) | not) | map(select(.up | not).name) | if . == [] then "every other one" else join(", ") end;

# With fewer than three there is no quorum to keep.
def quorum_lost_by_restarting:
  .args[0] as $away | members | length as $count | map(select(.name != $away))
  | select($count >= 3 and (majority_of($count) | not))
  | "only \(map(select(.up)) | length) of the other control planes are up";

def strays: (members | map(.name)) - (.wanted | keys) - [.nodes[] | name] | join(", ");

def unsettled:
  .args[0] as $name | select(down == "" and any(members[]; .name == $name and (.answers | not)))
  | "its Node looks well, and its k3s does not answer";

# Of k3s's config.yaml.
def backs_up: .["etcd-s3-bucket"] and (.["etcd-s3"] | tostring == "true");
