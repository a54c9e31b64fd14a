/** Who gets a way into the cluster that they did not have: peers, and machines that are not Hetzner's. */
import { z } from "zod";
import { accessSettings } from "../access/steps";
import { USERS } from "../k3s/steps";
import { code, names } from "./markdown";
import { type Change, textOf, Type } from "./preview";
import { type Call, runs, type StepChange } from "./steps";
import { topologiesOf } from "./topology";

const schema = z.object({ access: accessSettings.pick({ peers: true }) });
type Peers = z.output<typeof schema>["access"]["peers"];

function peersIn(calls: readonly (Call | undefined)[]): Peers {
  return Object.assign(
    {},
    ...calls.map((call) => schema.safeParse(call?.settings).data?.access.peers),
  ) as Peers;
}

function portsOf({ tcpPorts, udpPorts }: Peers[string]): string[] {
  return [...tcpPorts.map((port) => `tcp/${port}`), ...udpPorts.map((port) => `udp/${port}`)];
}

/** In Markdown. A peer is its key, whatever its name. `steps` includes those that stay the same. */
export function newPeers(steps: readonly StepChange[]): string[] {
  const [olds, news] = [peersIn(steps.map(({ before }) => before)), peersIn(steps.map(({ after }) => after))];
  const shown = Object.entries(news).flatMap(([name, peer]) => {
    const old = Object.values(olds).find(({ publicKey }) => publicKey === peer.publicKey);
    const ports = portsOf(peer).filter((port) => !(old && portsOf(old).includes(port)));
    if (old) return ports.length > 0 ? [`the peer ${code(name)} reaches ${names(ports)} too`] : [];
    const more = ports.length > 0 ? `, and ${names(ports)}` : "";
    return [`the peer ${code(name)} with the key ${code(peer.publicKey)} reaches SSH and the API${more}`];
  });
  // The steps of servers that do not exist yet hide their settings, and the outline still has the names.
  const named = steps.flatMap((step) => {
    const [before, now] = topologiesOf(step);
    return (now?.peers ?? []).filter((name) => !before?.peers?.includes(name) && !Object.hasOwn(news, name));
  });
  return [
    ...shown,
    ...named.map(
      (name) => `the peer ${code(name)}, whose key the preview does not show, reaches SSH and the API`,
    ),
  ];
}

const grantsSchema = USERS.settings.pick({ grants: true });

/** In Markdown: the users and groups that get a role where they did not have it. */
export function newGrants(steps: readonly StepChange[]): string[] {
  return steps
    .filter((step) => runs(step, USERS))
    .flatMap(({ before, after }) => {
      const [olds = [], news = []] = [before, after].map(
        (call) => grantsSchema.safeParse(call?.settings).data?.grants,
      );
      return news.flatMap(({ kind, subject, clusterRole, namespaces }) => {
        const old = olds.find(
          (one) => one.kind === kind && one.subject === subject && one.clusterRole === clusterRole,
        );
        const added = namespaces?.filter((name) => !old?.namespaces?.includes(name));
        if ((old && !old.namespaces) || added?.length === 0) return [];
        const who = `the ${kind === "Group" ? "group" : "user"} ${code(subject)}`;
        return [`${who} gets the role ${code(clusterRole)} in ${added ? names(added) : "the whole cluster"}`];
      });
    });
}

/** In Markdown. */
export function newHosts({ type, action, news, name }: Change): string[] {
  if (type !== Type.ForeignMachine || (action !== "create" && action !== "replace")) return [];
  return [
    `the foreign host ${code(textOf(news?.name) ?? name)} joins: whoever controls it reaches every node and pod, and reads the Secrets of its own pods`,
  ];
}
