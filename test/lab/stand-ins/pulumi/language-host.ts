/** Stands in for Pulumi's Node.js language host: runs the program with the SDK's own entry point. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import path from "node:path";
import { LanguageRuntimeService } from "@pulumi/pulumi/proto/language_grpc_pb";
import { GetRequiredPluginsResponse, type RunRequest, RunResponse } from "@pulumi/pulumi/proto/language_pb";
import { servePlugin } from "./plugin";

/** The SDK's exit code for a failure that it has reported itself. */
const REPORTED = 32;

async function run(request: RunRequest): Promise<RunResponse> {
  const folder = request.getInfo()?.getProgramDirectory() ?? "";
  const options = request.getInfo()?.getOptions()?.toJavaScript() ?? {};
  const flags = {
    monitor: request.getMonitorAddress(),
    engine: process.argv.at(-1),
    organization: request.getOrganization(),
    project: request.getProject(),
    "root-directory": request.getInfo()?.getRootDirectory(),
    stack: request.getStack(),
    pwd: folder,
    parallel: request.getParallel(),
  };
  const env = {
    ...process.env,
    PULUMI_CONFIG: JSON.stringify(Object.fromEntries(request.getConfigMap().toArray())),
    PULUMI_CONFIG_SECRET_KEYS: JSON.stringify(request.getConfigsecretkeysList()),
    ...(options.typescript !== false && { PULUMI_NODEJS_TYPESCRIPT: "true" }),
    ...(typeof options.tsconfig === "string" && { PULUMI_NODEJS_TSCONFIG_PATH: options.tsconfig }),
  };
  const entry = createRequire(path.join(folder, "index.js")).resolve("@pulumi/pulumi/cmd/run");
  const args = [
    ...Object.entries(flags).flatMap(([name, value]) => [`--${name}`, `${value}`]),
    ...(request.getDryrun() ? ["--dry-run"] : []),
  ];
  const program = spawn(process.execPath, [entry, ...args, request.getInfo()?.getEntryPoint() ?? "."], {
    env,
    stdio: "inherit",
  });
  const [status] = (await once(program, "exit")) as [number | null];
  if (status === REPORTED) return new RunResponse().setBail(true);
  return new RunResponse().setError(status === 0 ? "" : `Program exited with non-zero exit code: ${status}`);
}

servePlugin(LanguageRuntimeService, "3.248.0", {
  run,
  getRequiredPlugins: () => new GetRequiredPluginsResponse(),
});
