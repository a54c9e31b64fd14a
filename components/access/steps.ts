/** What tunnel.sh adds to the definition of a step on a host where `access.peers` end. */
import { z } from "zod";

export const wireGuardKey = z.base64().length(44);

export const accessSettings = z.object({
  interface: z.string(),
  port: z.number(),
  mtu: z.number(),
  /** The host's own in the peers' range, with the length of its prefix. */
  address: z.string(),
  /** The CIDR that peers may address. */
  target: z.string(),
  /** Those that every peer has. */
  tcpPorts: z.array(z.string()),
  /** By name. */
  peers: z.record(
    z.string(),
    z.object({
      publicKey: wireGuardKey,
      address: z.string(),
      tcpPorts: z.array(z.string()),
      udpPorts: z.array(z.string()),
    }),
  ),
});
export type AccessSettings = z.input<typeof accessSettings>;
