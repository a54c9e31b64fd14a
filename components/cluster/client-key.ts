/** The rotation of the deployer's SSH key: every host is given the new one, and only then does any lose the old. */
import * as command from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import type { KeyChange } from "../host/client-key";
import type { Host } from "../host/host";
import { mapValues } from "../plan/base/values";
import { after } from "../pulumi/ordering";
import type { Entrances } from "./access";
import type { Context } from "./servers";

/** As a plugin for other languages, this package runs from its TypeScript. */
function program(): string {
  const file = require.resolve("../host/client-key");
  const modules = [...(file.endsWith(".ts") ? [require.resolve("tsx/cjs")] : []), file];
  return `${modules.map((one) => `require(${JSON.stringify(one)})`).join(";")}.main()`;
}

/** It runs once for each generation. A host that is made later has no other key. */
function createKeyChange(
  { name, parent, plan, secret }: Context,
  suffix: string,
  action: KeyChange["action"],
  hosts: Record<string, Host>,
  dependsOn: pulumi.Resource[],
): pulumi.Resource {
  const generation = plan.spec.maintenance.sshKeyGeneration;
  const targets = mapValues(hosts, ({ address, port, user, hostKey, bastion }) => ({
    ...{ address, port, user, hostKey, bastion },
  }));
  return new command.local.Command(
    `${name}-ssh-key-${suffix}`,
    {
      interpreter: ["node", "--eval"],
      create: program(),
      stdin: pulumi.jsonStringify({ action, secret, generation, hosts: targets }),
      triggers: [generation],
      addPreviousOutputInEnv: false,
    },
    { parent, dependsOn, ignoreChanges: ["create", "stdin"], protect: false },
  );
}

/** The same host, which nothing logs in to, or through, until it accepts the current key. `way` is how that is arranged. */
export function withCurrentKey(context: Context, node: string, host: Host, way: Host = host): Host {
  if (context.plan.spec.maintenance.sshKeyGeneration === 0) return host;
  const step = createKeyChange(context, `authorize-${node}`, "authorize", { [node]: way }, []);
  return { ...host, privateKey: after(host.privateKey, [step]) };
}

/** The key at Hetzner goes after this, since Pulumi deletes last. Autoscaled servers lose theirs with their settings. */
export function revokeEarlierKeys(
  context: Context,
  { servers, gateway }: Entrances,
  last: pulumi.Resource,
): void {
  const { plan } = context;
  if (plan.spec.maintenance.sshKeyGeneration === 0) return;
  const own = [...plan.hosts, ...plan.robots.filter(({ spec }) => spec.ssh.privateKey !== undefined)];
  const hosts = Object.fromEntries(
    Object.entries(servers)
      .filter(([node]) => !own.some(({ name }) => name === node))
      .map(([node, { host }]) => [node, host]),
  );
  if (gateway && plan.gateway) hosts[plan.gateway.name] = gateway.host;
  createKeyChange(context, "revoke", "revoke", hosts, [last]);
}
