/** Previews in the format of `pulumi preview --json`, from programs on mocks. The lab's tests review real ones. */
import { isDeepStrictEqual } from "node:util";
import { Cluster } from "../../components/index";
import { isMapping, mapValues } from "../../components/plan/base/values";
import { formatComment } from "../../components/review/comment";
import { readPreview } from "../../components/review/preview";
import { review } from "../../components/review/review";
import { isSecret, preview } from "../mocks";
import { spec } from "../plan/specs";

function masked(value) {
  if (isSecret(value)) return "[secret]";
  if (Array.isArray(value)) return value.map(masked);
  return isMapping(value) ? mapValues(value, masked) : value;
}

const states = new Map();

async function stateOf(changes) {
  if (changes === undefined) return new Map();
  const key = JSON.stringify(changes);
  if (!states.has(key)) {
    const args = spec({ hcloudToken: "t".repeat(64), ...changes });
    const { resources } = await preview(() => new Cluster("shop", args));
    states.set(key, new Map(resources.map((resource) => [resource.urn, resource])));
  }
  return states.get(key);
}

/** From one spec to another, each as changes to the usual one. `undefined` is no cluster. */
export async function previewBetween(before, after) {
  const [olds, news] = [await stateOf(before), await stateOf(after)];
  const shown = (state) =>
    state && {
      custom: state.custom,
      parent: state.parent,
      inputs: masked(state.inputs),
      retainOnDelete: state.retainOnDelete,
    };
  const steps = [...new Set([...olds.keys(), ...news.keys()])].map((urn) => {
    const [old, next] = [olds.get(urn), news.get(urn)];
    const diffReasons = Object.keys({ ...old?.inputs, ...next?.inputs }).filter(
      (key) =>
        !next?.ignoreChanges.some((ignored) => [key, "*"].includes(ignored)) &&
        !isDeepStrictEqual(old?.inputs[key], next?.inputs[key]),
    );
    const op = !old ? "create" : !next ? "delete" : diffReasons.length > 0 ? "update" : "same";
    // Pulumi gives an ignored input its old value.
    const kept = Object.entries(old?.inputs ?? {}).filter(([key]) => !diffReasons.includes(key));
    const newState = shown(next && { ...next, inputs: { ...next.inputs, ...Object.fromEntries(kept) } });
    return { op, urn, oldState: shown(old), newState, ...(op === "update" && { diffReasons }) };
  });
  return { steps };
}

/** One step, for a resource in a component of this package. */
export function step(op, type, olds, news, name = "thing") {
  const urn = `urn:pulumi:prod::project::hetzner-k3s:index:Cluster$${type}::${name}`;
  const state = (inputs) => inputs && { custom: true, inputs };
  return { op, urn, oldState: state(olds), newState: state(news) };
}

export function reviewOf(json) {
  const found = review(readPreview(json));
  return { ...found, comment: formatComment(found, "no token is given") };
}
