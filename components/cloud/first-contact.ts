import type * as pulumi from "@pulumi/pulumi";
import { stringify } from "yaml";
import { readHostFile } from "../host/bundle";
import type { Host } from "../host/host";
import type { KeyPair } from "../host/keys";
import { shellWord } from "../host/shell-word";
import { createStep } from "../host/step";
import { HETZNER_RESOLVERS } from "../plan/base/locations";
import type { HeadStart } from "../plan/nodes/prefetch";
import { alsoDependingOn } from "../pulumi/ordering";
import { refuseIfFirewalled, warnIfUnanswered } from "./ssh-access";
import { FIRST_CONTACT } from "./steps";

/** cloud-init runs what is in that folder at every boot. */
function egressFile(router: string): object {
  const [shebang, ...lines] = readHostFile("cloud/egress.sh").split("\n");
  const given = `set -- ${[router, ...HETZNER_RESOLVERS].map(shellWord).join(" ")}`;
  const content = [shebang, given, ...lines.filter((line) => !/^ *#/.test(line))].join("\n");
  return { path: "/var/lib/cloud/scripts/per-boot/hetzner-k3s-egress", permissions: "0755", content };
}

export interface UserDataOptions {
  authorizedKey?: string;
  /** For a server without a public address: the Network's first address. */
  router?: string;
}

/** Pods can read a server's user data, so its one secret is a host key that first contact makes worthless. */
export function userData(key: KeyPair, { authorizedKey, router }: UserDataOptions = {}): string {
  const config = {
    ssh_deletekeys: true,
    ssh_keys: { ecdsa_private: key.privateKey, ecdsa_public: key.publicKey },
    ssh_pwauth: false,
    ssh_authorized_keys: authorizedKey && [authorizedKey],
    write_files: router && [egressFile(router)],
  };
  return `#cloud-config\n${stringify(config, { lineWidth: 0 })}`;
}

/** Takes a host that is pinned to the key in its user data, and returns it pinned to its own. */
export function firstContact(
  name: string,
  args: { node: string; host: Host; patienceSeconds: number; once: HeadStart },
  opts: pulumi.CustomResourceOptions,
): Host {
  const dependsOn = refuseIfFirewalled(args, opts.parent).then((): pulumi.Resource[] => []);
  const step = createStep(
    name,
    FIRST_CONTACT,
    // These stay in the state for good, so they are as few as can be.
    {
      ...args,
      delivery: { by: "loan", only: [FIRST_CONTACT.script, "host/lib.sh"] },
      settings: {},
      input: {},
      // The next step deletes the key that it is pinned to.
      unrepeatable: true,
    },
    alsoDependingOn(opts, dependsOn),
  );
  warnIfUnanswered(step, args, opts.parent);
  return { ...args.host, hostKey: step.result().hostKey };
}
