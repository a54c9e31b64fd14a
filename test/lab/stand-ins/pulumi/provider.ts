/** The resource provider protocol, for the providers' stand-ins. */
import { isDeepStrictEqual } from "node:util";
import { ResourceProviderService } from "@pulumi/pulumi/proto/provider_grpc_pb";
import * as pb from "@pulumi/pulumi/proto/provider_pb";
import { Empty } from "google-protobuf/google/protobuf/empty_pb";
import { type JavaScriptValue, Struct } from "google-protobuf/google/protobuf/struct_pb";
import type { z } from "zod";
import { servePlugin } from "./plugin";

export type Properties = Record<string, unknown>;

/** How the engine sends a value that a preview does not know. */
export const UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";

export interface ResourceType<Inputs = Properties> {
  /** Checked before a create or an update. What it does not name is refused. */
  inputs: z.ZodType<Inputs>;
  /** Inputs whose change is a replacement. */
  replaces: string[];
  /** Outputs that a preview of a create does not know, and of an update too unless they are `stable`. */
  computed: string[];
  stable?: boolean;
  create(inputs: Inputs, urn: string): Promise<{ id: string; outputs?: Properties }>;
  update?(id: string, inputs: Inputs, olds: Properties, urn: string): Promise<Properties | void>;
  /** `undefined` if it is gone. */
  read?(id: string): Promise<Properties | undefined>;
  remove?(id: string, olds: Inputs, urn: string): Promise<unknown>;
}

export function resourceType<Inputs>(type: ResourceType<Inputs>): ResourceType {
  return type as unknown as ResourceType;
}

export interface Provider {
  /** Of the provider that it stands in for. */
  version: string;
  types: Record<string, ResourceType>;
  functions?: Record<string, (args: Properties) => Promise<Properties>>;
  /** Gets the configuration, by key without its namespace. */
  configure?(config: Record<string, string>): void;
  /** The changed configuration keys that replace the provider, and with it all its resources. */
  replacedBy?(olds: Properties, news: Properties): string[];
}

const plain = (struct: Struct | undefined): Properties => struct?.toJavaScript() ?? {};
const struct = (value: Properties): Struct =>
  Struct.fromJavaScript(JSON.parse(JSON.stringify(value)) as Record<string, JavaScriptValue>);
const unknowns = (keys: string[]): Properties => Object.fromEntries(keys.map((key) => [key, UNKNOWN]));

function diff(
  request: pb.DiffRequest,
  replacing: (olds: Properties, news: Properties) => string[],
): pb.DiffResponse {
  const [olds, news] = [plain(request.getOldInputs()), plain(request.getNews())];
  const changed = Object.keys({ ...olds, ...news }).filter((key) => !isDeepStrictEqual(olds[key], news[key]));
  const { DIFF_SOME, DIFF_NONE } = pb.DiffResponse.DiffChanges;
  return new pb.DiffResponse()
    .setChanges(changed.length > 0 ? DIFF_SOME : DIFF_NONE)
    .setDiffsList(changed)
    .setReplacesList(replacing(olds, news).filter((key) => changed.includes(key)));
}

/** It accepts no secrets, so the engine marks as secret just the outputs that are named like secret inputs. */
export function serveProvider(provider: Provider): void {
  const typeOf = (request: { getUrn(): string }): ResourceType => {
    const token = request.getUrn().split("::")[2]?.split("$").at(-1) ?? "";
    const type = provider.types[token];
    if (type === undefined) throw new Error(`the stand-in has no resource type ${token}`);
    return type;
  };
  servePlugin(ResourceProviderService, provider.version, {
    cancel: () => new Empty(),
    configure(request: pb.ConfigureRequest) {
      const variables = request
        .getVariablesMap()
        .toArray()
        .map(([key, value]): [string, string] => [key.replace(/.*:/, ""), value]);
      provider.configure?.(Object.fromEntries(variables));
      return new pb.ConfigureResponse().setSupportspreview(true);
    },
    diffConfig: (request: pb.DiffRequest) =>
      diff(request, (olds, news) => provider.replacedBy?.(olds, news) ?? []),
    check: (request: pb.CheckRequest) => new pb.CheckResponse().setInputs(request.getNews()),
    diff: (request: pb.DiffRequest) => diff(request, () => typeOf(request).replaces),
    async create(request: pb.CreateRequest) {
      const [type, inputs] = [typeOf(request), plain(request.getProperties())];
      const { id, outputs } = request.getPreview()
        ? { id: "", outputs: unknowns(type.computed) }
        : await type.create(type.inputs.parse(inputs), request.getUrn());
      return new pb.CreateResponse().setId(id).setProperties(struct({ ...inputs, ...outputs }));
    },
    async update(request: pb.UpdateRequest) {
      const [type, olds, inputs] = [typeOf(request), plain(request.getOlds()), plain(request.getNews())];
      if (!type.update) throw new Error(`the stand-in cannot update ${request.getUrn()}`);
      const kept = Object.fromEntries(type.computed.map((key) => [key, olds[key]]));
      const outputs = request.getPreview()
        ? unknowns(type.stable ? [] : type.computed)
        : await type.update(request.getId(), type.inputs.parse(inputs), olds, request.getUrn());
      return new pb.UpdateResponse().setProperties(struct({ ...inputs, ...kept, ...outputs }));
    },
    async read(request: pb.ReadRequest) {
      const type = typeOf(request);
      const now = type.read ? await type.read(request.getId()) : {};
      const response = new pb.ReadResponse();
      return now
        ? response
            .setId(request.getId())
            .setProperties(struct({ ...plain(request.getProperties()), ...now }))
            .setInputs(request.getInputs())
        : response;
    },
    async delete(request: pb.DeleteRequest) {
      await typeOf(request).remove?.(request.getId(), plain(request.getProperties()), request.getUrn());
      return new Empty();
    },
    async invoke(request: pb.InvokeRequest) {
      const call = provider.functions?.[request.getTok()];
      if (call === undefined) throw new Error(`the stand-in has no function ${request.getTok()}`);
      return new pb.InvokeResponse().setReturn(struct(await call(plain(request.getArgs()))));
    },
  });
}
