/** A pool of the type `external`, as Robot servers or foreign hosts. Their host keys are left for the user to add. */
import type { Path } from "../../plan/base/problems";
import { ENCRYPTED } from "../../plan/base/values";
import type { Conversion } from "./draft";
import { convertNodeSettings } from "./node-settings";
import type { Setting } from "./setting";

function convertLogin({ draft }: Conversion, node: Setting, base: Path): void {
  const [user, port, key] = [node.at("ssh_user"), node.at("ssh_port"), node.at("ssh_private_key_path")];
  draft.map(user, [...base, "ssh", "user"], user.text());
  draft.map(port, [...base, "ssh", "port"], port.number());
  draft.set([...base, "ssh", "privateKey"], ENCRYPTED);
  key.secret(draft.askFor([...base, "ssh", "privateKey"], "the private key that logs in there", "key"));
  node.at("manage_hostname").unneeded("A Node's name does not depend on its host's");
}

function askForRobotLogin({ draft }: Conversion, external: Setting): void {
  for (const field of ["user", "password"]) {
    const key = `cluster.robot.${field}`;
    if (!draft.secrets.some((secret) => secret.key === key))
      draft.askFor(["robot", field], `the ${field} of Robot's web service`);
    external.at(`robot_${field}`).secret(`Set ${key} as a secret`);
  }
}

export function convertExternalPool(conversion: Conversion, pool: Setting, name: string): void {
  const { draft } = conversion;
  const external = pool.at("external");
  const robot = external.at("provider").text() === "robot";
  const section = robot ? ["robot", "servers"] : ["hosts"];
  for (const from of [pool.at("name"), external.at("provider")]) from.mapped(section);
  pool.at("instance_type").mapped(section, "Drain each node and uninstall its k3s first, or it is refused");
  for (const key of ["instance_count", "location", "image", "autoscaling"])
    pool.at(key).unneeded("These machines exist already");
  if (robot) askForRobotLogin(conversion, external);
  for (const key of ["robot_user", "robot_password"]) external.at(key).secret("No Robot server needs it");

  const taken = new Set<number>();
  for (const [position, node] of external.at("nodes").items().entries()) {
    const index = node.at("index").number() ?? position + 1;
    if (taken.has(index)) node.at("index").refuse("unique in its pool");
    taken.add(index);
    const base = [...section, `${name}-${index}`];
    const [host, number] = [node.at("host"), node.at("robot_server_number")];
    node.at("index").mapped(base);
    if (robot) draft.map(number, [...base, "serverNumber"], number.number());
    else draft.map(host, [...base, "address"], host.text());
    host.unneeded("Robot gives the address");
    number.unneeded("The provider is not robot");
    convertLogin(conversion, node, base);
    convertNodeSettings(conversion, pool, base, true);
  }
}
