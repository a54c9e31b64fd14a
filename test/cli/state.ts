/** A stack's state, as far as the commands read it. */
import { FIRST_CONTACT } from "../../components/cloud/steps";
import { stepCommand } from "../../components/host/command";
import { planCluster } from "../../components/plan/plan";
import { inventoryOf } from "../../components/plan/report/inventory";
import { spec } from "../plan/specs";
import { HOST_KEY } from "../steps";

export const SECRET = "s".repeat(32);
const sealed = (value) => ({ plaintext: JSON.stringify(value) });

/** A server's address is its name. */
export function resourcesOf(changes, { kubeconfig = "a kubeconfig", credentials } = {}) {
  const plan = planCluster(spec(changes), "shop");
  const { name } = plan.cluster;
  const urn = (type, last) =>
    `urn:pulumi:prod::project::hetzner-k3s:index:Cluster${type && "$"}${type}::${last}`;
  const child = (type, last, inputs, outputs) => ({
    urn: urn(type, last),
    parent: urn("", name),
    inputs,
    outputs,
  });
  const names = [...plan.pools.flatMap(({ nodes }) => nodes), ...(plan.gateway ? [plan.gateway] : [])].map(
    (one) => one.name,
  );
  const machines = names.flatMap((node) => {
    const create = stepCommand(
      FIRST_CONTACT,
      { by: "loan" },
      { user: "root", node, settings: "{}", once: "{}" },
    );
    const connection = sealed({
      host: node,
      port: 22,
      user: "root",
      privateKey: "first key",
      hostKey: "throwaway",
    });
    return [
      child("hcloud:index/server:Server", node, { name: node }),
      child(
        "command:remote:Command",
        `${node}-contact`,
        { create, connection },
        { stdout: JSON.stringify({ hostKey: HOST_KEY }) },
      ),
    ];
  });
  const outputs = {
    clusterIdentifier: `hetzner-k3s/${name}`,
    inventory: JSON.stringify(inventoryOf(plan)),
    credentials: sealed(JSON.stringify({ secret: SECRET, hosts: {}, ...credentials })),
  };
  return [
    { urn: urn("", name), outputs },
    ...machines,
    child("pulumi:providers:kubernetes", name, { kubeconfig: sealed(kubeconfig) }),
  ];
}
