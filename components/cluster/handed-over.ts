import type { CloudLogin } from "../checks/token";

/** The variable that names the command line's socket. */
export const SPEC_SOCKET = "HETZNER_K3S_SPEC_SOCKET";

export interface HandedOver {
  /** With a placeholder for each Output. */
  spec: unknown;
  defaultName: string;
  cloud: CloudLogin;
  /** The values of those that `check` logs in with, as far as a preview knows them. */
  secrets: {
    hcloudToken?: string;
    robot?: { user?: string; password?: string };
    backups?: { accessKey?: string; secretKey?: string };
  };
}
