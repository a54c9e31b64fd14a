/** Whether Robot takes the login, and has the spec's servers. */
import { errors, type Finding, finding } from "../plan/live/findings";
import { type AccountServer, checkInAccount, robotIpv6 } from "../plan/nodes/robot";
import type { Plan } from "../plan/plan";
import { RobotError } from "../robot/transport";

/** Gives `undefined` if the login is not known. It is called once, since three failed logins block the caller's address. */
export type RobotListing = () => Promise<AccountServer[] | undefined>;

export interface RobotResult {
  servers?: AccountServer[];
  findings: Finding[];
}

export async function checkRobot({ robots, cluster }: Plan, list: RobotListing): Promise<RobotResult> {
  if (robots.length === 0) return { servers: [], findings: [] };
  const unchecked = (reason: string, remedy: string): RobotResult => ({
    findings: finding("unchecked", {
      path: ["robot"],
      cause: `the servers were not checked: ${reason}`,
      remedy,
    }),
  });
  let servers: AccountServer[] | undefined;
  try {
    servers = await list();
  } catch (error) {
    const { message } = error as Error;
    if (!(error instanceof RobotError && error.status === 401))
      return unchecked(message, "Try again later, and check robot.endpoint if it is set");
    const [, cause = message, remedy = ""] = /^(.*?)\. (.*)\.$/.exec(message) ?? [];
    return { findings: errors([{ path: ["robot"], cause, remedy }]) };
  }
  if (servers === undefined)
    return unchecked("the Robot credentials are not known here", "The update itself checks them");
  const ipv6 = robotIpv6(cluster);
  const problems = robots.flatMap(({ spec, path }) => checkInAccount({ ...spec, ipv6 }, servers, path));
  return { servers, findings: errors(problems) };
}
