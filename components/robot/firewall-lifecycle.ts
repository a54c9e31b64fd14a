/** The table in nftables of a Robot server or a foreign host. It goes with the rest when the machine is let go. */
import { isDeepStrictEqual } from "node:util";
import type { ResultOf, SettingsOf } from "../host/definition";
import { ifUnreachable, runStep, type Target, Unreachable } from "../host/ssh";
import type { Lifecycle } from "./lifecycle";
import { poll } from "./poll";
import { FIREWALL } from "./steps";

export interface FirewallInputs {
  node: string;
  /** A reinstalled host needs the rules again. */
  hostId: string;
  ssh: Target;
  /** Of a bastion that `ssh` reaches through a tunnel. */
  bastionPublicAddress?: string;
  /** For nftables. Empty for no firewall. */
  ruleset: string;
}

type Loaded = ResultOf<typeof FIREWALL>;

const CONFIRM_SECONDS = 10;
/** Longer than the attempts to confirm can take. */
const UNDO_SECONDS = 30;

function act(
  { ssh, node, ruleset }: FirewallInputs,
  action: SettingsOf<typeof FIREWALL>["action"],
): Promise<Loaded> {
  return runStep(ssh, node, FIREWALL, { action, seconds: UNDO_SECONDS }, { ruleset });
}

/** When a cluster is closed or opened, the rules in force may let in only the earlier way. */
function earlierWays({ hostId, ssh }: FirewallInputs, olds: FirewallInputs | undefined): Target[] {
  if (olds?.hostId !== hostId || isDeepStrictEqual(olds.ssh.bastion, ssh.bastion)) return [];
  const { bastion } = olds.ssh;
  const address = olds.bastionPublicAddress;
  // Whoever opens a cluster may have lost their tunnel.
  const bastions = bastion && address ? [{ ...bastion, address }, bastion] : [bastion];
  return bastions.map((one) => ({ ...ssh, bastion: one }));
}

async function actAnyWay(
  inputs: FirewallInputs,
  olds: FirewallInputs | undefined,
  action: "try" | "remove",
): Promise<Loaded> {
  const reasons: string[] = [];
  for (const ssh of [inputs.ssh, ...earlierWays(inputs, olds)]) {
    const loaded = await act({ ...inputs, ssh }, action).catch(
      ifUnreachable((reason) => void reasons.push(reason)),
    );
    if (loaded) return loaded;
  }
  throw new Unreachable(reasons[0]);
}

export const firewallLifecycle: Lifecycle<FirewallInputs, Loaded> = {
  subject: ({ node }) => `the firewall of ${node}`,

  async apply(inputs, olds) {
    // Only the way to the host has changed.
    if (olds?.ruleset === inputs.ruleset && olds.hostId === inputs.hostId) return olds.result;
    if (inputs.ruleset === "") return actAnyWay(inputs, olds, "remove");
    await actAnyWay(inputs, olds, "try");
    const advice = `The new rules cut off this machine, and undo themselves within ${UNDO_SECONDS} s. Add its address to access.ssh.`;
    return poll(
      "a new connection gets through",
      CONFIRM_SECONDS,
      (note) => act(inputs, "keep").catch(ifUnreachable((reason) => note(`${reason}. ${advice}`))),
      1,
    );
  },

  async drift(state) {
    const now = await act(state, "show").catch(
      ifUnreachable(
        (reason) => void console.warn(`warning: the firewall of ${state.node} was not checked: ${reason}`),
      ),
    );
    return now === undefined || now.digest === state.result.digest
      ? {}
      : { ruleset: "(changed on the host)" };
  },
};
