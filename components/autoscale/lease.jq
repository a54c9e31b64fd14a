# Leases in kube-system.
include "node";

def held($name; $holder; $seconds):
  {apiVersion: "coordination.k8s.io/v1", kind: "Lease", metadata: {namespace: "kube-system", $name},
   spec: {holderIdentity: $holder, leaseDurationSeconds: $seconds, renewTime: (now | todate | sub("Z$"; ".000000Z"))}};

def live: (.spec.renewTime | sub("\\.[0-9]+Z$"; "Z") | fromdate) + .spec.leaseDurationSeconds > now;
def paused: .spec.holderIdentity == "restore";

def any_live($list): $list | items | any(live);
def any_paused($list): $list | items | any(paused);
