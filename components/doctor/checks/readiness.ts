/** Nodes that run no pods. */
import type { Node } from "../cluster";
import type { Fault } from "../finding";

export function checkReadiness({
  name,
  down,
  silent,
  shutDown,
  uninitialized,
  server,
  claim,
  foreign,
}: Node): Fault[] {
  const status = server?.cloud?.status;
  if (status === undefined ? down && shutDown : status === "off") {
    return [
      {
        code: "server-off",
        cause: "its server is powered off",
        remedy: `Run "hcloud server poweron ${server?.id ?? claim?.id ?? name}", or take the node out of the cluster`,
      },
    ];
  }
  // A CNI may wait for the node to be initialised, and that has a finding of its own.
  if (!down || (uninitialized && !silent)) return [];
  const journal = '"journalctl -u k3s -u k3s-agent -u kubelet" on the host';
  return [
    silent
      ? {
          code: "node-not-ready",
          cause: `it is not Ready: its kubelet has stopped reporting${status === "running" ? ", although its server runs" : ""}`,
          remedy: foreign
            ? `It is a foreign host, so nothing restarts it and its Node stays. Check that it is on and that "wg show" there has recent handshakes, and read ${journal}`
            : `Check that the host is up and reaches the control planes, and read ${journal}`,
        }
      : {
          code: "node-not-ready",
          cause:
            "its kubelet reports that it is not Ready, as when the CNI or the container runtime does not run",
          remedy: `Read the conditions in "kubectl describe node ${name}", and ${journal}`,
        },
  ];
}
