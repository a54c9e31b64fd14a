import * as pulumi from "@pulumi/pulumi";
import * as f from "../plan/fields";
import { parse } from "../plan/parse";
import type { HostSetup } from "./host";
import { refusing } from "./refusal";

const schema = f.section({
  setup: f.section({ authorizedKeys: f.list(f.publicKey).default([]) }).optional(),
});

/** The settings that setup.sh reads. */
export function setupSettings(setup: HostSetup | undefined): pulumi.Output<unknown> {
  return pulumi.output(setup).apply((known) => refusing(() => parse(schema, { setup: known }).setup));
}
