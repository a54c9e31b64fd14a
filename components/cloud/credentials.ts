import * as hcloud from "@pulumi/hcloud";
import * as pulumi from "@pulumi/pulumi";
import { orAbsent } from "../pulumi/ordering";
import { refuseInputs } from "../pulumi/refusal";

/** How the Cloud API is reached. */
export interface CloudCredentials {
  token: pulumi.Output<string | undefined>;
  /** Set only where the API is not at Hetzner's usual address. */
  endpoint: pulumi.Output<string | undefined>;
}

function inheritedProvider(parent: pulumi.Resource): hcloud.Provider | undefined {
  return parent.getProvider("hcloud:index/server:Server") as hcloud.Provider | undefined;
}

/** What a provider is configured with: by default, the one that `parent` hands to its children. */
export function givenCredentials(
  parent: pulumi.Resource,
  inherited: hcloud.Provider | undefined = inheritedProvider(parent),
): CloudCredentials {
  const config = new pulumi.Config("hcloud");
  return {
    token: pulumi.secret(inherited ? orAbsent(inherited.token) : config.getSecret("token")),
    endpoint: pulumi.output(inherited ? orAbsent(inherited.endpoint) : config.get("endpoint")),
  };
}

/** What that provider uses: its configuration, or else the environment. */
export function inheritedCredentials(parent: pulumi.Resource, provider?: hcloud.Provider): CloudCredentials {
  const { token, endpoint } = givenCredentials(parent, provider);
  return {
    token: token.apply((given) => given || process.env.HCLOUD_TOKEN),
    endpoint: endpoint.apply((given) => given || process.env.HCLOUD_ENDPOINT || undefined),
  };
}

/**
 * The provider in the resource options, or else one of the cluster's own, with the stack's `hcloud:` configuration.
 * Never Pulumi's default one: before 3.151, moving away from it to give a token would replace every server.
 */
export function cloudProvider(
  name: string,
  token: pulumi.Input<string> | undefined,
  parent: pulumi.Resource,
  pollOften: boolean,
): hcloud.Provider {
  const inherited = inheritedProvider(parent);
  if (inherited) {
    const problem = {
      path: ["hcloudToken"],
      cause: "the resource options give an hcloud provider too",
      remedy: "Keep one of the two",
    };
    refuseInputs(token == null ? [] : [problem]);
    return inherited;
  }
  const config = new pulumi.Config("hcloud");
  const given = token ?? config.getSecret("token");
  const [pollInterval, pollFunction] = [config.get("pollInterval"), config.get("pollFunction")];
  const args = {
    // Left out, the provider reads HCLOUD_TOKEN itself, and the state holds no token.
    token: given && pulumi.secret(given).apply((text) => text.trim()),
    endpoint: config.get("endpoint"),
    // The provider doubles its pause after each poll, so it notices a server that took 20 s after 32 s.
    ...(pollOften && !pollInterval && !pollFunction
      ? { pollInterval: "1s", pollFunction: "constant" }
      : { pollInterval, pollFunction }),
  };
  return new hcloud.Provider(`${name}-hcloud`, args, { parent });
}
