/** Whether the bucket for backups exists, and takes the keys. It lists one object at most, and writes none. */
import { setTimeout as sleep } from "node:timers/promises";
import { AwsClient } from "aws4fetch";
import { quote } from "../plan/base/problems";
import { type Finding, finding, type Severity } from "../plan/live/findings";
import type { Plan } from "../plan/plan";
import { type Answer, ask } from "./request";

export interface BucketKeys {
  accessKey: string;
  secretKey: string;
}

/** The same program may be making the bucket. */
export interface Absence {
  severity: Severity;
  waitSeconds: number;
}

type Backups = NonNullable<Plan["spec"]["backups"]>;

export const DEFAULT_REGION = "us-east-1";
/** With one of these, k3s's requests are not the one that is made here. */
const OTHER_WAYS = ["etcd-s3-session-token", "etcd-s3-bucket-lookup-type", "etcd-s3-proxy"];

function list(backups: Backups, folder: string, keys: BucketKeys): Promise<Answer> {
  const { endpoint, bucket, region = DEFAULT_REGION } = backups;
  const query = `list-type=2&max-keys=1&prefix=${encodeURIComponent(folder)}`;
  const client = new AwsClient({
    accessKeyId: keys.accessKey,
    secretAccessKey: keys.secretKey,
    service: "s3",
    region,
  });
  const url = `${endpoint.plain ? "http" : "https"}://${endpoint.host}/${bucket}?${query}`;
  return ask(client.sign(url), { redirect: "manual" });
}

const codeOf = ({ body }: Answer): string | undefined => /<Code>(\w{1,60})<\/Code>/.exec(body)?.[1];

function judge({ endpoint: { host }, bucket }: Backups, answer: Answer, absence: Absence): Finding[] {
  const code = codeOf(answer);
  const at = (severity: Severity, key: string, cause: string, remedy: string): Finding[] =>
    finding(severity, { path: ["backups", key], cause, remedy });
  if (answer.status === 200 && answer.body.includes("<ListBucketResult")) return [];
  switch (code) {
    case "InvalidAccessKeyId":
      return at(
        "error",
        "accessKey",
        `${host} does not know this access key`,
        "Use an access key of the bucket's project",
      );
    case "SignatureDoesNotMatch":
      return at(
        "error",
        "secretKey",
        `${host} refuses this secret key`,
        "Use the secret key that belongs to accessKey, with no space or line break around it",
      );
    case "NoSuchBucket":
      return at(
        absence.severity,
        "bucket",
        `${host} has no bucket ${quote(bucket)}`,
        "Create it, or correct the name or the endpoint. If this program creates it, add it to the cluster's dependsOn",
      );
    case "AuthorizationHeaderMalformed":
    case "PermanentRedirect":
      return at(
        "warning",
        "region",
        `${host} expects another region for ${quote(bucket)} (${code})`,
        "Set region and endpoint to those of the bucket",
      );
    // A policy may let in the servers' addresses and not the deployer's.
    case "AccessDenied":
      return at(
        "warning",
        "accessKey",
        `these keys may not list ${quote(bucket)} from this machine (${code})`,
        "Make sure that the control planes may list, read, write and delete there",
      );
    default:
      return at(
        "unchecked",
        "endpoint",
        `the bucket at ${host} was not checked (${code ?? answer.summary})`,
        "Make sure that the control planes can reach it",
      );
  }
}

export async function checkBucket(
  { cluster, nodes }: Plan,
  backups: Backups,
  keys: BucketKeys | undefined,
  absence: Absence,
): Promise<Finding[]> {
  const unchecked = (reason: string, remedy: string): Finding[] =>
    finding("unchecked", { path: ["backups"], cause: `the bucket was not checked, since ${reason}`, remedy });
  if (keys === undefined) return unchecked("its keys are not known here", "The update itself checks it");
  const other = OTHER_WAYS.find((key) => nodes.some(({ overrides }) => key in overrides));
  if (other !== undefined)
    return unchecked(`${other} is set`, "The first snapshot will show whether it works");

  const folder = backups.folder ?? cluster.name;
  let answer = await list(backups, folder, keys);
  for (let waited = 0; codeOf(answer) === "NoSuchBucket" && waited < absence.waitSeconds; waited++) {
    await sleep(1000);
    answer = await list(backups, folder, keys);
  }
  return judge(backups, answer, absence);
}
