/** The `hcloud` stand-in's Firewall. */
import { z } from "zod";
import { cloud, named, object } from "./hcloud-objects";

const rules = z.array(
  z.strictObject({
    direction: z.string(),
    protocol: z.string(),
    port: z.string().optional(),
    sourceIps: z.array(z.string()),
    description: z.string().optional(),
  }),
);
const applyTos = z.array(z.strictObject({ labelSelector: z.string() })).optional();

function toApi(given: z.output<typeof rules>): object {
  return { rules: given.map(({ sourceIps, ...rule }) => ({ ...rule, source_ips: sourceIps })) };
}

function selectorsOf(given: unknown): string[] {
  return (applyTos.parse(given) ?? []).map(({ labelSelector }) => labelSelector);
}

function asResource(selector: string): object {
  return { type: "label_selector", label_selector: { selector } };
}

async function withdraw(id: string, resources: object[]): Promise<void> {
  if (resources.length > 0)
    await cloud.call("POST", `/firewalls/${id}/actions/remove_from_resources`, { remove_from: resources });
}

export const firewall = object({
  plural: "firewalls",
  inputs: z.strictObject({ ...named, rules, applyTos }),
  replaces: [],
  computed: [],
  body: (inputs) => ({ ...toApi(inputs.rules), apply_to: selectorsOf(inputs.applyTos).map(asResource) }),
  async change(id, inputs, olds) {
    await cloud.call("POST", `/firewalls/${id}/actions/set_rules`, toApi(inputs.rules));
    const [before, after] = [selectorsOf(olds.applyTos), selectorsOf(inputs.applyTos)];
    // The real provider takes an empty list for "leave it as it is".
    if (after.length === 0) return;
    await withdraw(id, before.filter((selector) => !after.includes(selector)).map(asResource));
    const added = after.filter((selector) => !before.includes(selector)).map(asResource);
    if (added.length > 0)
      await cloud.call("POST", `/firewalls/${id}/actions/apply_to_resources`, { apply_to: added });
  },
  // The real provider takes it off all that it is applied to, even servers that are running.
  async release(id) {
    const answer = await cloud.call<{ firewall: { applied_to: object[] } }>("GET", `/firewalls/${id}`);
    await withdraw(id, answer.firewall.applied_to);
  },
});
