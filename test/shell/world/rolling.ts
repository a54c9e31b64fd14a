/** A cluster that is about to go through the rolling update. */
import { ROLLING_UPDATE } from "../../../components/k3s/steps";
import { CLUSTER, coordinator, DATA, node } from "./cluster";
import { CA } from "./keys";

export const [OLD, NEW] = ["0".repeat(16), "1".repeat(16)];
const PLAN = {
  revision: OLD,
  nonce: "1",
  upgrade: false,
  reboot: 0,
  internalIps: ["10.0.0.1"],
  externalIps: [],
  labels: [],
  taints: [],
};
export const [RESTART, UPGRADE, REBOOT] = [
  { revision: NEW },
  { revision: NEW, upgrade: true },
  { reboot: 1 },
];
export const notes = {
  "active-revision": OLD,
  applied: JSON.stringify({ revision: OLD, labels: [], taints: [] }),
};

/** `plans` has each node's changes, by name. All are healthy, and run the old revision. */
export function rolling(plans, changes = {}) {
  const { host, cluster } = coordinator(Object.keys(plans).map((name) => node(name, { notes })));
  host.write(`${DATA}/server/tls/server-ca.key`, CA.key);
  const limits = {
    drainSeconds: 400,
    bootSeconds: 100,
    ...(!changes.maxUnavailablePercent && { maxUnavailable: 1 }),
  };
  const settings = {
    ...CLUSTER,
    ...limits,
    protect: false,
    protectControlPlanes: false,
    awaitReady: true,
    ...changes,
  };
  const nodes = Object.fromEntries(Object.entries(plans).map(([name, plan]) => [name, { ...PLAN, ...plan }]));
  const run = () => host.step(ROLLING_UPDATE, { settings, input: { nodes, admitted: [] } });
  return {
    host,
    cluster,
    run,
    harm: () => cluster.changes().filter((change) => !change.startsWith("etcd-snapshot")),
  };
}
