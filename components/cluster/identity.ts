/** What a cluster is given at creation and keeps for life: its secret, and its fixed settings. */
import * as pulumi from "@pulumi/pulumi";
import * as random from "@pulumi/random";
import { deriveToken } from "../host/keys";
import { refuseInputs } from "../pulumi/refusal";
import { checkFixedSettings, fixedSettings } from "../plan/live/fixed-settings";
import type { Plan } from "../plan/plan";
import { mapValues, sha256 } from "../plan/base/values";

const SHORTEST_SECRET = 32;

export function createSecret(
  name: string,
  given: pulumi.Input<string> | undefined,
  opts: pulumi.CustomResourceOptions,
): pulumi.Output<string> {
  const secret =
    given ??
    new random.RandomBytes(`${name}-secret`, { length: 32 }, { ...opts, ignoreChanges: ["*"] }).base64;
  return pulumi.secret(secret).apply((text) => {
    // A secret that was piped in from a file or a command ends in a line break.
    const trimmed = text.trim();
    const problem = {
      path: ["secret"],
      cause: `it has ${trimmed.length} characters, and needs at least ${SHORTEST_SECRET}`,
      remedy: "Generate one with `openssl rand -base64 32`, or leave it out",
    };
    refuseInputs(trimmed.length < SHORTEST_SECRET ? [problem] : []);
    return trimmed;
  });
}

/** Tells one secret from another, and gives nothing away. */
function fingerprintOf(secret: pulumi.Output<string>): pulumi.Output<string> {
  return pulumi.unsecret(secret.apply((text) => sha256(deriveToken(text, "server")).slice(0, 16)));
}

/** What a Robot server or a foreign host records of its cluster. */
export function ownerOf({
  plan,
  secret,
}: {
  plan: Plan;
  secret: pulumi.Output<string>;
}): pulumi.Output<string> {
  return pulumi.interpolate`${plan.cluster.name} ${fingerprintOf(secret)}`;
}

/**
 * Fails if a setting differs from the one that the cluster was created with. A resource whose
 * changes are ignored keeps its first inputs, and hands them back in every later preview.
 */
export function checkUnchanged(
  name: string,
  plan: Plan,
  secret: pulumi.Output<string>,
  parent: pulumi.Resource,
): pulumi.Output<void> {
  const fingerprint = fingerprintOf(secret);
  const now = pulumi.output(fixedSettings(plan)).apply((known) => mapValues(known, String));
  const record = new random.RandomId(
    `${name}-created-with`,
    { byteLength: 8, keepers: now.apply((known) => ({ ...known, secret: fingerprint })) },
    { parent, ignoreChanges: ["*"] },
  );
  const settings = pulumi
    .all([now, record.keepers])
    .apply(([known, atCreation]) => refuseInputs(checkFixedSettings(known, atCreation ?? {})));
  const problem = {
    path: ["secret"],
    cause:
      "the cluster was created with another secret, and its nodes accept only the keys derived from that",
    remedy: "Put the setting back as it was",
  };
  return pulumi.all([record.keepers, fingerprint, settings]).apply(([atCreation, current]) => {
    refuseInputs((atCreation?.secret ?? current) === current ? [] : [problem]);
  });
}
