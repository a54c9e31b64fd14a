import { visit } from "yaml";
import { formatPath } from "../../plan/base/problems";
import { isMapping, type Mapping } from "../../plan/base/values";
import { checkHostName } from "../../plan/nodes/pools";
import { projectNameFault } from "../init/names";
import { stackYaml, toYaml } from "../init/spec-yaml";
import { InputError, reading } from "../input-error";
import { readYamlFile, type YamlFile } from "../yaml-file";
import { convert } from "./convert";
import { formatReport, reportOn } from "./report";

export interface ConvertOptions {
  name?: string;
  project?: string;
  json?: boolean;
}

const LEFT_TO_FIX = 1;

function checkOptions({ name, project }: ConvertOptions): void {
  const [problem] = name === undefined ? [] : checkHostName(name, []);
  if (problem) throw new InputError(`--name: ${problem.cause}. ${problem.remedy}.`);
  const fault = project === undefined ? undefined : projectNameFault(project);
  if (fault) throw new InputError(`--project: ${fault}`);
}

function configurationIn(file: string, yaml: YamlFile): Mapping {
  // A label of 1.10 means those characters, which the number would lose.
  visit(yaml.document, {
    Scalar(_, node) {
      if (typeof node.value === "number") node.value = node.source;
    },
  });
  const value = yaml.value();
  if (isMapping(value) && (value.masters_pool ?? value.masters) != null) return value;
  throw new InputError(
    `${file}: this is no configuration of hetzner-k3s, since it has no masters_pool. Give the file that \`hetzner-k3s create --config\` takes.`,
  );
}

async function printConversion(file: string, options: ConvertOptions): Promise<void> {
  checkOptions(options);
  const yaml = await readYamlFile(file);
  const converted = convert(configurationIn(file, yaml), options.name);
  if (converted.faults.length > 0) {
    const lines = converted.faults.map(
      ({ path, cause }) => `${file}:${yaml.lineOf(path)}: ${formatPath(path)}: ${cause}. Correct it.`,
    );
    throw new InputError(lines.join("\n"));
  }
  if (options.name !== undefined && options.name === (yaml.value() as Mapping).cluster_name)
    console.error("warning: --name is the old cluster's, so the two cannot be in one Hetzner project.");
  const report = reportOn(converted, yaml);
  if (options.json) {
    console.log(JSON.stringify(report, null, 2));
  } else {
    process.stdout.write(options.project ? stackYaml(options.project, report.spec) : toYaml(report.spec));
    console.error(formatReport(report));
  }
  if (report.problems.length > 0) process.exitCode = LEFT_TO_FIX;
}

export function convertCommand(file: string, options: ConvertOptions): Promise<void> {
  return reading(`${file}: the configuration`, () => printConversion(file, options));
}
