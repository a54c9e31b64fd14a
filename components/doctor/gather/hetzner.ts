/** Reads Hetzner's half of a snapshot, with credentials only from the environment. */
import { CloudApi, CloudApiError } from "../../cloud/api";
import { RobotClient } from "../../robot/client";
import { type Pace, REAL_PACE, RobotError, Transport, withEnvironment } from "../../robot/transport";
import { CannotLook } from "../finding";
import type { Snapshot } from "../snapshot";

const ROBOT_PATIENCE_SECONDS = 5;
const WITHOUT_ROBOT = "unset ROBOT_USER and ROBOT_PASSWORD to skip the Robot checks";

export async function readCloud(): Promise<Snapshot["cloud"]> {
  try {
    const api = CloudApi.fromEnvironment();
    if (api === undefined) return undefined;
    const servers = await api.list("servers");
    const [networks, loadBalancers] = await Promise.all([api.list("networks"), api.list("load_balancers")]);
    return { servers, networks, loadBalancers };
  } catch (error) {
    throw error instanceof CloudApiError ? new CannotLook(error.reason, error.remedy) : error;
  }
}

/** Robot's rate limits last up to an hour, and somebody is waiting for the answer. */
function impatientPace(): Pace {
  let waited = 0;
  let limited = false;
  return {
    timeoutSeconds: 20,
    warn: () => void (limited = true),
    sleep(seconds): Promise<unknown> {
      waited += seconds;
      if (waited <= ROBOT_PATIENCE_SECONDS) return REAL_PACE.sleep(seconds);
      const reason = limited ? "Robot's rate limit is used up" : "Robot's web service does not answer";
      return Promise.reject(new CannotLook(reason, `Try again later, or ${WITHOUT_ROBOT}`));
    },
  };
}

export async function readRobot(): Promise<Snapshot["robot"]> {
  const credentials = withEnvironment({});
  if (!credentials.user && !credentials.password) return undefined;
  if (!credentials.user || !credentials.password)
    throw new CannotLook("Only one of ROBOT_USER and ROBOT_PASSWORD is set", "Set both, or neither");
  try {
    return await new RobotClient(new Transport(credentials, impatientPace())).servers();
  } catch (error) {
    if (error instanceof CannotLook) throw error;
    // The error's own message may quote the endpoint or the answer.
    const status = error instanceof RobotError ? error.status : undefined;
    if (status === 401) {
      throw new CannotLook(
        "Robot refused the login, and three such failures block this address for ten minutes",
        "Set ROBOT_USER and ROBOT_PASSWORD to the web service user from Robot's settings",
      );
    }
    throw new CannotLook(
      `Robot did not list its servers${status ? ` (${status})` : ""}`,
      `Check ROBOT_ENDPOINT if it is set, or ${WITHOUT_ROBOT}`,
    );
  }
}
