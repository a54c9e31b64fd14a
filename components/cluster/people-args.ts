/** A ClusterRole, and where it holds. */
export interface GrantArgs {
  /** Such as `view`, `edit`, `admin` or `cluster-admin`. */
  clusterRole: string;
  /** One that does not exist is made, and none is ever deleted. Default: the whole cluster. */
  namespaces?: string[];
}

/** A ServiceAccount in `hetzner-k3s-users`, with a kubeconfig of its own. */
export interface UserArgs extends GrantArgs {
  /** Raise it to revoke the kubeconfig, and get a new one. Default: 0. */
  generation?: number;
}

/** Logins through an OpenID Connect issuer. A change restarts the control planes, one at a time. */
export interface OidcArgs {
  /** Exactly as in its tokens, such as `https://id.example.com/realms/shop`. */
  issuer: string;
  /** Of a public client that may redirect to `http://localhost:8000`. */
  clientId: string;
  /** With `email`, the API server refuses a token whose `email_verified` is false. Default: sub. */
  usernameClaim?: string;
  /** Default: groups. */
  groupsClaim?: string;
  /** Kubernetes sees it before the names of users and groups. Default: `oidc:`. */
  prefix?: string;
  /** In the PEM format, for an issuer whose CA the system does not know. */
  certificateAuthority?: string;
  /** What kubelogin asks for besides `openid`, such as `email` and `groups`. */
  extraScopes?: string[];
  /** By their names in the claim. */
  groups?: Record<string, GrantArgs>;
}
