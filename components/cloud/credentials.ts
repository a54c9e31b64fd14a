import * as hcloud from "@pulumi/hcloud";
import * as pulumi from "@pulumi/pulumi";
import { orAbsent } from "../host/ordering";

/** How the Cloud API is reached. */
export interface CloudCredentials {
  /** A provider of the component's own, if it was given a token. */
  provider?: hcloud.Provider;
  token: pulumi.Output<string | undefined>;
  /** Set only where the API is not at Hetzner's usual address. */
  endpoint: pulumi.Output<string | undefined>;
}

/** What the provider that `parent` hands to its children uses, in the provider's own order of precedence. */
export function inheritedCredentials(parent: pulumi.Resource): CloudCredentials {
  const inherited = parent.getProvider("hcloud:index/server:Server") as hcloud.Provider | undefined;
  const config = new pulumi.Config("hcloud");
  const orVariable =
    (name: string) =>
    (value: string | undefined): string | undefined =>
      value || process.env[name] || undefined;
  return {
    token: pulumi
      .secret(inherited ? orAbsent(inherited.token) : config.getSecret("token"))
      .apply(orVariable("HCLOUD_TOKEN")),
    endpoint: pulumi
      .output(inherited ? orAbsent(inherited.endpoint) : config.get("endpoint"))
      .apply(orVariable("HCLOUD_ENDPOINT")),
  };
}

export function cloudCredentials(
  name: string,
  token: pulumi.Input<string> | undefined,
  parent: pulumi.Resource,
): CloudCredentials {
  const inherited = inheritedCredentials(parent);
  if (token === undefined) return inherited;
  const own = { token: pulumi.secret(token).apply((text) => text.trim()), endpoint: inherited.endpoint };
  return { ...own, provider: new hcloud.Provider(`${name}-hcloud`, own, { parent }) };
}
