/** Tells what must not be copied. In doubt, a value is a secret: it costs a user one command to add it. */
import { isMapping } from "../../plan/base/values";

const SECRET_KEY = /token|password|secret|access_key|^auth$|^robot_user$|datastore_endpoint/i;
/** A shorter value, such as a sample's "token", would match harmless text. */
const SHORTEST_SECRET = 8;

function secretsIn(value: unknown, key = ""): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => secretsIn(item, key));
  if (isMapping(value)) return Object.entries(value).flatMap(([name, item]) => secretsIn(item, name));
  const text = typeof value === "string" ? value.trim() : "";
  return SECRET_KEY.test(key) && text.length >= SHORTEST_SECRET ? [text] : [];
}

/** A long word of both letters and digits, as tokens and keys are. */
function looksRandom(text: string): boolean {
  return text.split(/[^A-Za-z0-9]/).some((word) => word.length >= 20 && /\d/.test(word) && /\D/.test(word));
}

/** A URL with a login, even without its scheme, or with a query. */
function hasLogin(text: string): boolean {
  const follows = (first: string, second: string): boolean =>
    text.includes(first) && text.indexOf(first) < text.lastIndexOf(second);
  return follows(":", "@") || follows("://", "?");
}

/** Also finds the file's own secrets where an alias or a copy repeats them. */
export function secretDetector(configuration: unknown): (text: string) => boolean {
  const known = [...new Set(secretsIn(configuration))];
  return (text) => looksRandom(text) || hasLogin(text) || known.some((secret) => text.includes(secret));
}

/** For `flag=value` of a Kubernetes component. A path, a switch or a duration is no secret, whatever the flag. */
export function isSecretArgument(flag: string, value: string): boolean {
  if (/^(true|false|(\d+[hms])+)$/.test(value)) return false;
  if (/-(file|path|dir|config)$/.test(flag) && value.startsWith("/")) return false;
  // Several flags in one element.
  if (/\s/.test(flag + value)) return true;
  return /token|secret|passw|credential|(^|-)(key|pass|auth)$|header$/i.test(flag);
}

const NAMES = String.raw`( [a-z0-9][\w.+@-]*)`;
const APT_FLAGS = "( -[yq]+| --(yes|quiet|purge|no-install-recommends))*";

/** Commands in which there is no place for a secret. No pattern could find one in any other. */
const PLAIN_COMMANDS = [
  `(DEBIAN_FRONTEND=noninteractive )?apt(-get)?${APT_FLAGS} (update|(dist-|full-)?upgrade|autoremove|clean)${APT_FLAGS}`,
  `(DEBIAN_FRONTEND=noninteractive )?apt(-get)?${APT_FLAGS} (install|remove|purge)${APT_FLAGS}${NAMES}+${APT_FLAGS}`,
  `systemctl (daemon-reload|(enable|disable|start|stop|restart|mask)( --now)?${NAMES}+)`,
  `modprobe${NAMES}`,
  String.raw`sysctl (-p|--system|-w [\w.]+=\d+)`,
  "swapoff -a",
  String.raw`timedatectl set-timezone [\w/+-]+`,
].map((pattern) => new RegExp(`^(sudo )?${pattern}$`));

export function isPlainCommand(command: string): boolean {
  return command.split(/&&|\n/).every((part) => PLAIN_COMMANDS.some((plain) => plain.test(part.trim())));
}
