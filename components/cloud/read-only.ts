import * as pulumi from "@pulumi/pulumi";
import { Refusal } from "../pulumi/refusal";

const VARIABLE = "HETZNER_K3S_READ_ONLY";

/** Whether this run has a token that only reads, in place of the one that deploys. Such a run may only preview. */
export function hasReadOnlyToken(): boolean {
  const value = process.env[VARIABLE] || "false";
  if (value === "false") return false;
  if (value !== "true") throw new Refusal(`${VARIABLE} is neither true nor false. Set it to one of them.`);
  if (pulumi.runtime.isDryRun()) return true;
  throw new Refusal(`${VARIABLE} is only for previews. Unset it, and deploy with a token that may write.`);
}
