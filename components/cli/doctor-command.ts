import { diagnose } from "../doctor/diagnose";
import { CannotLook, type Report } from "../doctor/finding";
import { formatJson, formatLines, formatText } from "../doctor/format";
import { readCloud, readRobot } from "../doctor/gather/hetzner";
import { Kubectl, type Target } from "../doctor/gather/kubectl";
import { readCluster } from "../doctor/gather/kubernetes";
import { whereFrom } from "./input-error";

export interface DoctorOptions extends Target {
  json?: boolean;
}

const Exit = { Healthy: 0, Findings: 1, CannotLook: 2 } as const;

async function examine(target: Target): Promise<Report> {
  const cluster = await readCluster(new Kubectl(target));
  const [cloud, robot] = await Promise.all([readCloud(), readRobot()]);
  return diagnose({ ...cluster, cloud, robot });
}

/** Left to Node, it would exit with 1, which means findings, and print a message that may quote what was read. */
function unexpected(error: unknown): CannotLook {
  return new CannotLook(
    `A response from kubectl or Hetzner has an unexpected format (${whereFrom(error)})`,
    "Check HCLOUD_ENDPOINT and ROBOT_ENDPOINT if they are set, and otherwise report this as a bug",
  );
}

export async function doctorCommand(options: DoctorOptions): Promise<void> {
  try {
    const report = await examine(options);
    console.log(options.json ? formatJson(report) : formatText(report));
    process.exitCode = report.findings.length > 0 ? Exit.Findings : Exit.Healthy;
  } catch (error) {
    const { message, reason, remedy } = error instanceof CannotLook ? error : unexpected(error);
    if (options.json) console.log(formatJson({ error: { cause: reason, remedy } }));
    else console.error(formatLines([message]));
    process.exitCode = Exit.CannotLook;
  }
}
