import { cpSync, existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import path from "node:path";
import { parse, stringify } from "yaml";
import type { Lab } from "./lab";
import { type Result, type RunOptions, stdoutOf } from "./run";

const CHECKOUT = path.join(__dirname, "../..");

export interface StateResource {
  urn: string;
  type: string;
  id?: string;
  inputs?: Record<string, unknown>;
  outputs?: Record<string, unknown>;
  dependencies?: string[];
}

/** A copy of the checkout's Pulumi projects, so that stack files are written in the lab's folder. */
function copyOfCheckout(lab: Lab): string {
  const copy = path.join(lab.folder, "checkout");
  if (existsSync(copy)) return copy;
  for (const name of ["package.json", "Pulumi.yaml", "dist", "examples", "test/e2e/programs"]) {
    cpSync(path.join(CHECKOUT, name), path.join(copy, name), { recursive: true });
  }
  symlinkSync(path.join(CHECKOUT, "node_modules"), path.join(copy, "node_modules"));
  return copy;
}

/** A Pulumi project, deployed from the lab's deployer: one of the checkout's, or one at an absolute path. */
export class Stack {
  readonly folder: string;
  readonly kubeconfig: string;
  /** All that Pulumi has printed. */
  transcript = "";

  private constructor(
    private readonly lab: Lab,
    project: string,
    readonly name: string,
  ) {
    this.folder = path.resolve(copyOfCheckout(lab), project);
    this.kubeconfig = path.join(lab.folder, `kubeconfig-${name}`);
  }

  static async create(
    lab: Lab,
    project: string,
    name: string,
    config: Record<string, unknown>,
  ): Promise<Stack> {
    const stack = new Stack(lab, project, name);
    await stack.run(["stack", "init"]);
    stack.configure(config);
    return stack;
  }

  /** Replaces the configuration. Keys without a namespace are the project's. */
  configure(config: Record<string, unknown>): void {
    const read = (file: string): Record<string, unknown> =>
      parse(readFileSync(path.join(this.folder, file), "utf8")) as Record<string, unknown>;
    const project = String(read("Pulumi.yaml").name);
    const entries = Object.entries(config).map(([key, value]): [string, unknown] => [
      key.includes(":") ? key : `${project}:${key}`,
      value,
    ]);
    const file = `Pulumi.${this.name}.yaml`;
    writeFileSync(
      path.join(this.folder, file),
      stringify({ ...read(file), config: Object.fromEntries(entries) }, { aliasDuplicateObjects: false }),
    );
  }

  /** Sets one value within the configuration as a secret, until the next `configure`. */
  async setSecret(key: string, value: string): Promise<void> {
    await this.run(["config", "set", "--secret", "--path", key], { input: value });
  }

  async attempt(args: readonly string[], options: RunOptions = {}): Promise<Result> {
    // `npm run typecheck` has checked the programs, which would take Pulumi seconds at every run.
    const env = { PULUMI_NODEJS_TRANSPILE_ONLY: "true", ...options.env };
    const command = ["pulumi", "--non-interactive", "--color", "never", ...args, "--stack", this.name];
    const result = await this.lab.attempt("deployer", command, { ...options, env, cwd: this.folder });
    if (!args.includes("--show-secrets")) this.transcript += result.output;
    return result;
  }

  async run(args: readonly string[], options?: RunOptions): Promise<string> {
    const result = await this.attempt(args, options);
    // After a failure, Pulumi lists every output as removed, which pushes the diagnostics out of a log's end.
    const output = result.output.replace(/^Outputs:\n(?: .*\n)*|^.* from \$PATH at .*\n/gm, "");
    return stdoutOf({ ...result, output }, `pulumi ${args.join(" ")}`);
  }

  /** Also saves the kubeconfig, if it is among them. */
  async outputs<T>(): Promise<T> {
    const outputs = JSON.parse(await this.run(["stack", "output", "--json", "--show-secrets"])) as {
      kubeconfig?: string;
    };
    if (outputs.kubeconfig) writeFileSync(this.kubeconfig, outputs.kubeconfig, { mode: 0o600 });
    return outputs as T;
  }

  /** With secrets encrypted, as it is stored. */
  async state(): Promise<StateResource[]> {
    return (
      (JSON.parse(await this.run(["stack", "export"])) as { deployment: { resources?: StateResource[] } })
        .deployment.resources ?? []
    );
  }

  async kubectl(args: readonly string[], input?: string): Promise<string> {
    const command = ["kubectl", "--kubeconfig", this.kubeconfig, "--request-timeout", "30s", ...args];
    return stdoutOf(
      await this.lab.attempt("deployer", command, { input }),
      `kubectl ${args.join(" ")}`,
    ).trimEnd();
  }
}
