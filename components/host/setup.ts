import * as pulumi from "@pulumi/pulumi";
import * as f from "../plan/base/fields";
import { hostSetupFields, swapSize } from "../plan/spec/host-setup";
import { parse } from "../plan/base/parse";
import type { HostSetup } from "./host";
import type { SetupSettings } from "./steps";
import { OLDEST_RUNTIME } from "./version";
import { refusing } from "../pulumi/refusal";

const schema = f.section({
  setup: f
    .section({
      authorizedKeys: f.list(f.publicKey).default([]),
      ...hostSetupFields,
      securityUpdates: f.boolean.default(false),
      swapGib: swapSize.optional(),
      volumes: f.map(f.text).optional(),
      floatingIps: f.list(f.text).optional(),
    })
    .optional(),
});

/** The settings that setup.sh reads. */
export function setupSettings(setup: HostSetup | undefined): pulumi.Output<SetupSettings> {
  return pulumi
    .output(setup && { ...setup, script: undefined })
    .apply((known) => refusing(() => parse(schema, { setup: known }).setup));
}

/** The lowest version of the runtime that knows all of `setup`. */
export function oldestRuntimeFor({ swapGib, volumes, floatingIps }: HostSetup = {}): number {
  return (swapGib ?? volumes ?? floatingIps) === undefined ? OLDEST_RUNTIME : Math.max(OLDEST_RUNTIME, 2);
}

/** The input that setup.sh reads. A script that was saved on Windows would not run as it is. */
export function setupInput({ script }: HostSetup = {}): { script?: pulumi.Output<string> } {
  if (script === undefined) return {};
  return {
    script: pulumi.secret(script).apply((text) => text.replace(/^\uFEFF/, "").replaceAll("\r\n", "\n")),
  };
}
