/** What the resources of the `hcloud` stand-in have in common. */
import { createHash } from "node:crypto";
import { z } from "zod";
import { CloudClient } from "../../cloud/client";
import { HttpError } from "../../http";
import { type Properties, type ResourceType, resourceType } from "./provider";

export let cloud: CloudClient;

export function connect(endpoint: string, token: string): void {
  cloud = new CloudClient(endpoint, token);
}

export const named = { name: z.string(), labels: z.record(z.string(), z.string()).optional() };

export function unlessGone(error: unknown): undefined {
  if (error instanceof HttpError && error.status === 404) return undefined;
  throw error;
}

interface Kind<Inputs, Answer> extends Pick<ResourceType<Inputs>, "inputs" | "replaces" | "computed"> {
  plural: string;
  body(inputs: Inputs): Promise<object> | object;
  outputs?(answer: Answer): Properties;
  /** For what the provider does in further requests, once the object exists. */
  finish?(id: string, inputs: Inputs): Promise<unknown>;
  /** For what a PUT of the name and labels does not cover. */
  change?(id: string, inputs: Inputs, olds: Properties): Promise<unknown>;
  /** For what the provider undoes before it deletes the object. */
  release?(id: string): Promise<unknown>;
}

export function object<Inputs extends { name: string; labels?: object }, Answer>(
  kind: Kind<Inputs, Answer>,
): ResourceType {
  const singular = kind.plural.slice(0, -1);
  const read = async (id: string): Promise<Properties> => {
    const answer = (await cloud.call<Record<string, Answer>>("GET", `/${kind.plural}/${id}`))[
      singular
    ] as Answer;
    return kind.outputs?.(answer) ?? {};
  };
  return resourceType({
    ...kind,
    stable: true,
    async create(inputs) {
      const body = { name: inputs.name, labels: inputs.labels, ...(await kind.body(inputs)) };
      const id = String(
        (await cloud.call<Record<string, { id: number }>>("POST", `/${kind.plural}`, body))[singular]?.id,
      );
      await kind.finish?.(id, inputs);
      const { userData } = inputs as { userData?: string };
      return {
        id,
        outputs: {
          ...(await read(id)),
          userData: userData && createHash("sha1").update(userData).digest("base64"),
        },
      };
    },
    async update(id, inputs, olds) {
      await cloud.call("PUT", `/${kind.plural}/${id}`, { name: inputs.name, labels: inputs.labels ?? {} });
      await kind.change?.(id, inputs, olds);
    },
    read: (id) => read(id).catch(unlessGone),
    async remove(id) {
      await kind.release?.(id).catch(unlessGone);
      const deleted = cloud.call("DELETE", `/${kind.plural}/${id}`);
      // The real provider fails on a server that is gone already.
      return kind.plural === "servers" ? deleted : deleted.catch(unlessGone);
    },
  });
}
