/** What a preview lets in from outside that was shut before. */
import { GATEWAY_RULE, JOIN_RULE, PEERS_RULE } from "../plan/network/firewall";
import { z } from "zod";
import { portBounds, SSH_PORT } from "../plan/base/ports";
import { readCidr, within } from "../plan/base/cidrs";
import { code, names } from "./markdown";
import { type Change, differs, textOf, Type, visible } from "./preview";

const rulesSchema = z
  .array(
    z.object({
      direction: visible.default("in"),
      description: z.string().optional(),
      protocol: visible,
      port: visible.optional(),
      sourceIps: z.array(z.unknown()).default([]),
    }),
  )
  .default([])
  .transform((rules) => rules.filter(({ direction }) => direction === "in"));
type Rule = z.output<typeof rulesSchema>[number];

/** What the package opens by itself, and no spec can shut: these answer no stranger, or only the cluster's own. */
const INHERENT = ["ICMP", "WireGuard", PEERS_RULE, "Load balancers"];
const EVERYONE = ["0.0.0.0/0", "::/0"];

function portRange({ port = "any" }: Rule): [number, number] {
  return port === "any" ? [1, 65_535] : portBounds(port);
}

function rangeOf(source: unknown): string | undefined {
  return readCidr(textOf(source) ?? "")?.cidr;
}

function covers(old: Rule, rule: Rule, range: string): boolean {
  const [[from, to], [first, last]] = [portRange(old), portRange(rule)];
  const sources = old.sourceIps.flatMap((source) => rangeOf(source) ?? []);
  return (
    old.protocol === rule.protocol &&
    from <= first &&
    last <= to &&
    sources.some((outer) => within(range, outer))
  );
}

function opening(rule: Rule, olds: readonly Rule[]): string[] {
  const fresh = rule.sourceIps
    .map(rangeOf)
    .filter((range) => range === undefined || !olds.some((old) => covers(old, rule, range)));
  if (fresh.length === 0) return [];
  const known = fresh.filter((range) => range !== undefined);
  const sources = known.some((range) => EVERYONE.includes(range))
    ? ["**everyone**"]
    : [
        known.length > 0 && names(known),
        known.length < fresh.length && "addresses that the preview does not show",
      ];
  const port = rule.port === undefined ? rule.protocol : `${rule.protocol}/${rule.port}`;
  return [`${code(port)} to ${sources.filter(Boolean).join(" and ")}`];
}

/** These rules name each control plane, or the gateway, by its address, which a preview lacks until the server exists. */
function admitsOwnServers({ description, protocol, port, sourceIps }: Rule): boolean {
  const isOneHost = (source: unknown): boolean => {
    const text = textOf(source);
    return text === undefined || /^[\d.]+\/32$/.test(text);
  };
  return (
    (description === JOIN_RULE || description === GATEWAY_RULE) &&
    protocol === "tcp" &&
    port === `${SSH_PORT}` &&
    sourceIps.every(isOneHost)
  );
}

function throughFirewall(change: Change): string[] {
  const { type, olds, news, own } = change;
  if (type === Type.RobotFirewall) {
    // A Robot server without rules has no firewall, so any rules only shut ports.
    if (olds?.ruleset === "") return [];
    if (news?.ruleset === "") return olds ? ["every port, since its firewall is removed"] : [];
  }
  const after = rulesSchema.safeParse(news?.rules).data;
  if (after === undefined) return ["perhaps, since the preview does not show its rules"];
  const before = rulesSchema.safeParse(olds?.rules).data ?? [];
  return after
    .filter((rule) => !(own && (INHERENT.includes(rule.description ?? "") || admitsOwnServers(rule))))
    .flatMap((rule) => opening(rule, before));
}

/** In Markdown, each as what is opened to whom. */
export function openedBy(change: Change): string[] {
  const { action, type, news } = change;
  if (action === "same" || action === "delete") return [];
  if (type === Type.LoadBalancerService && differs(change, "listenPort")) {
    const port = typeof news?.listenPort === "number" ? code(`tcp/${news.listenPort}`) : "a port";
    return [`${port} to **everyone**, since a load balancer has no firewall`];
  }
  const isFirewall = [Type.Firewall, Type.RobotFirewall, Type.ForeignFirewall].some((kind) => kind === type);
  return isFirewall && (differs(change, "rules") || differs(change, "ruleset"))
    ? throughFirewall(change)
    : [];
}
