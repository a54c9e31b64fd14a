import { createRequire } from "node:module";
import { format } from "node:util";
import type * as grpc from "@grpc/grpc-js";
import { EngineClient } from "@pulumi/pulumi/proto/engine_grpc_pb";
import { LogRequest, LogSeverity } from "@pulumi/pulumi/proto/engine_pb";

/**
 * The engine shows what a dynamic provider prints, but of a source plugin only with `--debug`. And `pulumi.log` knows
 * the engine only while a component is constructed. Returns a function that waits until all warnings have arrived.
 */
export function sendWarningsTo(engineAddress: string): () => Promise<void> {
  // The SDK's own copy, since its client refuses another's credentials.
  const { credentials } = createRequire(require.resolve("@pulumi/pulumi"))("@grpc/grpc-js") as typeof grpc;
  const engine = new EngineClient(engineAddress, credentials.createInsecure());
  let sent = Promise.resolve();
  console.warn = (...parts: unknown[]): void => {
    const message = format(...parts).replace(/^warning: /, "");
    const request = new LogRequest().setSeverity(LogSeverity.WARNING).setMessage(message);
    sent = sent.then(() => new Promise((resolve) => void engine.log(request, () => resolve())));
  };
  return () => sent;
}
