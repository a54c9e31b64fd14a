export const SSH_PORT = 22;
export const API_PORT = 6443;
/** On every node's loopback address: the API server itself, or an agent's way to it. */
export const LOCAL_API_PORT = 6444;
export const MESH_PORT = 51820;
export const MESH_INTERFACE = "wg-mesh";
/** TCP, on a hub's IPv4 mesh address. Below 1024, so that only root on a hub can serve a peer list. */
export const PEER_LIST_PORT = 821;
/** Where `access.peers` end. It is apart from the mesh, so that no peer is a member of that. */
export const ACCESS_PORT = 51821;
export const ACCESS_INTERFACE = "wg-access";
/** What a Cloud server's private interface is renamed to, whatever the kernel called it. */
export const PRIVATE_INTERFACE = "hz-private";
export const DEFAULT_NODE_PORTS = "30000-32767";

/** Of one port, or of `first-last`. */
export function portBounds(text: string): [first: number, last: number] {
  const [first = NaN, last = first] = text.split("-").map(Number);
  return [first, last];
}

export function includesPort(range: string, port: number): boolean {
  const [first, last] = portBounds(range);
  return first <= port && port <= last;
}

/** `address:port`, with the brackets that an IPv6 address needs. */
export function endpoint(address: string, port: number): string {
  return address.includes(":") ? `[${address}]:${port}` : `${address}:${port}`;
}

export function apiUrl(address: string): string {
  return `https://${endpoint(address, API_PORT)}`;
}
