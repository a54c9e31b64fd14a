import * as grpc from "@grpc/grpc-js";
import { EngineClient } from "@pulumi/pulumi/proto/engine_grpc_pb";
import { LogRequest, LogSeverity } from "@pulumi/pulumi/proto/engine_pb";
import { PluginInfo } from "@pulumi/pulumi/proto/plugin_pb";

let engine: EngineClient | undefined;

/** Has Pulumi show a line beside a resource, and leave it out of the diagnostics at the end. */
export function showStatus(urn: string, line: string): Promise<unknown> {
  const client = (engine ??= new EngineClient(process.argv.at(-1) ?? "", grpc.credentials.createInsecure()));
  const request = new LogRequest()
    .setSeverity(LogSeverity.INFO)
    .setUrn(urn)
    .setMessage(line)
    .setEphemeral(true);
  return new Promise((resolve) => client.log(request, resolve));
}

/** Serves a Pulumi plugin. Methods that are left out answer "unimplemented". */
export function servePlugin(
  service: grpc.ServiceDefinition,
  version: string,
  methods: Record<string, (request: never) => unknown>,
): void {
  const server = new grpc.Server({ "grpc.max_receive_message_length": -1 });
  const handlers = Object.entries({
    getPluginInfo: (): PluginInfo => new PluginInfo().setVersion(version),
    ...methods,
  }).map(([name, method]) => {
    const handler: grpc.handleUnaryCall<unknown, unknown> = ({ request }, reply) => {
      Promise.resolve(request as never)
        .then(method)
        .then(
          (answer) => reply(null, answer),
          (error: Error) => reply({ code: grpc.status.UNKNOWN, details: error.message }),
        );
    };
    return [name, handler] as const;
  });
  server.addService(service, Object.fromEntries(handlers));
  server.bindAsync("127.0.0.1:0", grpc.ServerCredentials.createInsecure(), (error, port) => {
    if (error) throw error;
    console.log(port);
  });
}
