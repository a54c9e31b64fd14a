/** Rises with every change to a file that runs on hosts. A host never goes back to a lower one. */
export const RUNTIME_VERSION = 2;

/**
 * The lowest version that understands this release's steps. While it stays, workers are left to update themselves.
 * Raising it runs every worker's steps, so that the release needs all of them up.
 */
export const OLDEST_RUNTIME = 1;

/** Of what the runtime stores in /var/lib/hetzner-k3s. Rises when an earlier runtime would misread that. */
export const STATE_FORMAT = 1;
