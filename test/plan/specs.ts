import { planCluster } from "../../components/plan/plan";
import { formatProblem, SpecError } from "../../components/plan/base/problems";
import { reportPlan } from "../../components/plan/report/report";
import { HOST_KEY } from "../steps";

export const POOL = { serverType: "cx23", location: "fsn1" };
export const HIDDEN = { ...POOL, publicNetwork: false };
export const BEHIND_GATEWAY = { network: { mode: "private" }, gateway: POOL, workers: { eu: HIDDEN } };
export const HOST = { address: "198.51.100.7", ssh: { privateKey: "key", hostKey: HOST_KEY } };
export const ROBOT = { serverNumber: 321, install: { wipeDisksOf: "198.51.100.1" } };

/** One control plane and one worker, without warnings, with `changes` on top. */
export function spec({ k3s, ...changes } = {}) {
  return {
    name: "shop",
    k3s: { version: "v1.36.5+k3s1", ...k3s },
    controlPlanes: { main: POOL },
    workers: { eu: POOL },
    access: { ssh: ["192.0.2.1"], api: ["192.0.2.1"], nodePorts: [] },
    ...changes,
  };
}

export const report = (value) => reportPlan(planCluster(value, "default"));

/** The messages that a spec is refused with; none, if it is accepted. */
export function problems(value) {
  try {
    planCluster(value, "default");
    return [];
  } catch (error) {
    if (!(error instanceof SpecError)) throw error;
    return error.problems.map(formatProblem);
  }
}

/** WireGuard public keys whose private halves were thrown away. */
export const PEER_KEYS = [
  "L1TyubipOiacerDjN1s/b8X5LsMw4aceBha+rGqEMEg=",
  "/QrN3RoYD/UQTPmMY9hsBiuItDOgqqKkB6QrqaCdjwg=",
  "Pe+lN0XQKRU9xFLGekxUZTutZkHxHGXeLrR06rVzhH0=",
];
