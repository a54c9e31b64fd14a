import { CloudApi, CloudApiError } from "../cloud/api";
import { adoptOrphans, clustersIn, findOrphans, type Orphan } from "../cloud/orphans";
import { formatJson, formatLines } from "../doctor/format";
import { shellWord } from "../host/shell-word";
import { checkHostName } from "../plan/nodes/pools";
import { formatProblem } from "../plan/base/problems";
import { InputError, reading } from "./input-error";
import { readState, stackFlag } from "./state-file";

export interface OrphansOptions {
  stack?: string;
  state?: string;
  name?: string;
  json?: boolean;
  mendedState?: boolean;
}

function describe({ kind, id, name, reason, urn }: Orphan): string[] {
  const remove = `  Delete: hcloud ${kind} delete ${id}`;
  if (reason === "kept")
    return [
      `${kind} ${name} (${id}) was left by a destroy${kind === "volume" ? ", or by a node that is gone" : ""}.`,
      remove,
    ];
  if (urn === undefined) {
    return [
      `${kind} ${name} (${id}) is not in the state, and no interrupted update was creating it.`,
      "  If this state is older than the cluster, or another stack has the same cluster name, it is in use. Otherwise:",
      remove,
    ];
  }
  return [`${kind} ${name} (${id}) was being created when an update was interrupted.`, remove];
}

function describeImport(orphans: readonly Orphan[], { stack, name }: OrphansOptions): string[] {
  const targets = orphans.flatMap(({ urn }) => (urn === undefined ? [] : [`--target=${urn}`]));
  if (targets.length === 0) return [];
  const command = (start: string, ...flags: string[]): string =>
    [start, ...[...stackFlag(stack), ...flags].map(shellWord)].join(" ");
  const fix = command(
    `node ${shellWord(process.argv[1] ?? "")} orphans --mended-state`,
    ...(name === undefined ? [] : [`--name=${name}`]),
  );
  return [
    "To keep everything that was being created instead, run this while no update is running:",
    `  Import: ${fix} | ${command("pulumi stack import")} && ${command("pulumi refresh", ...targets)}`,
  ];
}

async function listOrphans(options: OrphansOptions): Promise<void> {
  const [badName] = options.name === undefined ? [] : checkHostName(options.name, ["--name"]);
  if (badName) throw new InputError(formatProblem(badName));
  try {
    const api = CloudApi.fromEnvironment();
    if (api === undefined)
      throw new InputError(
        "HCLOUD_TOKEN is not set. Set it to a token of the cluster's project; a read-only one is enough.",
      );
    const state = await readState(options.state, options.stack);
    const { deployment } = state;
    const clusters = options.name === undefined ? clustersIn(deployment) : [options.name];
    if (clusters.length === 0)
      throw new InputError("The stack holds no cluster. Pass the name that the cluster had with --name.");
    const orphans = (
      await Promise.all(clusters.map((cluster) => findOrphans(api, cluster, deployment)))
    ).flat();
    if (options.mendedState) {
      console.log(JSON.stringify({ ...state, deployment: adoptOrphans(deployment, orphans) }));
      return;
    }
    const lines = [...orphans.flatMap(describe), ...describeImport(orphans, options)];
    console.log(
      options.json
        ? formatJson({ orphans })
        : formatLines(lines.length > 0 ? lines : [`No orphans of ${clusters.join(", ")}.`]),
    );
    process.exitCode = orphans.length > 0 ? 1 : 0;
  } catch (error) {
    throw error instanceof CloudApiError ? new InputError(error.message) : error;
  }
}

export function orphansCommand(options: OrphansOptions): Promise<void> {
  return reading("The state, or a response from Hetzner,", () => listOrphans(options));
}
