/** Serves lifecycles.ts from the plugin for other languages. */
import type * as pulumi from "@pulumi/pulumi";
import type { Mapping } from "../plan/base/values";
import type { CustomResources } from "../pulumi/plugin-host";
import { unwrapSecrets, wrapSecretsLike } from "../pulumi/secrets";
import type { LifecycleProvider } from "./lifecycle";
import * as lifecycles from "./lifecycles";
import { type Kind, pluginType } from "./kinds";

function lifecycleOf(urn: pulumi.URN): LifecycleProvider {
  const type = urn.split("::")[2]?.split("$").at(-1);
  const kind = (Object.keys(lifecycles) as Kind[]).find((one) => pluginType(one) === type);
  if (kind !== undefined) return lifecycles[kind];
  throw new Error(
    `this release of hetzner-k3s has no resource of the type ${type}. Use the release that last updated the stack.`,
  );
}

/** For a dynamic provider the engine unwraps secrets, and wraps them again. A plugin has to do both itself. */
export const lifecycleResources: CustomResources = {
  async check(urn, olds: Mapping, news: Mapping) {
    const { failures } = await lifecycleOf(urn).check(unwrapSecrets(olds), unwrapSecrets(news));
    return { inputs: news, failures };
  },
  async diff(id, urn, olds: Mapping, news: Mapping) {
    return lifecycleOf(urn).diff(id, unwrapSecrets(olds), unwrapSecrets(news));
  },
  async create(urn, inputs: Mapping) {
    const created = await lifecycleOf(urn).create(unwrapSecrets(inputs));
    return { id: created.id, outs: wrapSecretsLike(inputs, created.outs as Mapping) };
  },
  async read(id, urn, state: Mapping) {
    const found = await lifecycleOf(urn).read(id, unwrapSecrets(state));
    return { id: found.id, props: wrapSecretsLike(state, found.props as Mapping) };
  },
  async update(id, urn, olds: Mapping, news: Mapping) {
    const updated = await lifecycleOf(urn).update(id, unwrapSecrets(olds), unwrapSecrets(news));
    return { outs: wrapSecretsLike(news, updated.outs as Mapping) };
  },
  async delete(id, urn, state: Mapping) {
    return lifecycleOf(urn).delete(id, unwrapSecrets(state));
  },
};
