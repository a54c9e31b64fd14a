/** The bodies that the Cloud API takes, with its limits. */
import { z } from "zod";

const word = /^([a-zA-Z0-9]([\w.-]{0,61}[a-zA-Z0-9])?)?$/;
const labelKey = z
  .string()
  .regex(/^(?!hetzner\.cloud\/)([a-z0-9.-]{1,253}\/)?[a-zA-Z0-9]([\w.-]{0,61}[a-zA-Z0-9])?$/);
const labels = z.record(labelKey, z.string().regex(word));
const named = { name: z.string().min(1).max(128), labels: labels.default({}) };
const reference = z.union([z.number(), z.string()]);

export const update = z.strictObject({ name: named.name.optional(), labels: labels.optional() });
export const sshKey = z.strictObject({ ...named, public_key: z.string() });
const volumeSize = z.int().min(10).max(10_240);
export const volume = z
  .strictObject({
    ...named,
    name: z.string().regex(/^[a-zA-Z0-9]([\w.-]{0,62}[a-zA-Z0-9])?$/),
    size: volumeSize,
    location: reference.optional(),
    assignee: z.strictObject({ type: z.literal("server"), id: z.number() }).optional(),
  })
  .refine(
    ({ location, assignee }) => (location === undefined) !== (assignee === undefined),
    "give either location or assignee",
  );
export const resize = z.strictObject({ size: volumeSize });
export const assignment = z.strictObject({ server: z.int(), automount: z.literal(false).optional() });
export const floatingIp = z.strictObject({
  ...named,
  type: z.enum(["ipv4", "ipv6"]),
  home_location: reference,
  description: z.string().optional(),
});
export const certificate = z.looseObject(named);
export const placementGroup = z.strictObject({ ...named, type: z.literal("spread") });

const rule = z
  .strictObject({
    direction: z.literal("in"),
    protocol: z.enum(["tcp", "udp", "icmp", "esp", "gre"]),
    port: z
      .string()
      .regex(/^(any|\d{1,5}(-\d{1,5})?)$/)
      .nullish(),
    source_ips: z
      .array(z.union([z.cidrv4(), z.cidrv6()]))
      .min(1)
      .max(100),
    destination_ips: z.array(z.never()).nullish(),
    description: z.string().max(255).nullish(),
  })
  .refine(
    ({ protocol, port }) => ["tcp", "udp"].includes(protocol) === Boolean(port),
    "only tcp and udp have a port, and they need one",
  );
export type Rule = z.output<typeof rule>;

const rules = z
  .array(rule)
  .max(50)
  .refine((all) => all.flatMap((one) => one.source_ips).length <= 500, "more than 500 effective rules");
export const setRules = z.strictObject({ rules });
const firewallResource = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("server"), server: z.strictObject({ id: z.number() }) }),
  z.strictObject({
    type: z.literal("label_selector"),
    label_selector: z.strictObject({ selector: z.string() }),
    // Hetzner's description lacks it here, but its own provider sends back what it read.
    applied_to_resources: z.array(z.unknown()).optional(),
  }),
]);
export type FirewallResource = z.output<typeof firewallResource>;
export const applyFirewall = z.strictObject({ apply_to: z.array(firewallResource) });
export const removeFirewall = z.strictObject({ remove_from: z.array(firewallResource) });
export const firewall = z.strictObject({
  ...named,
  rules: rules.default([]),
  apply_to: z.array(firewallResource).default([]),
});

export const server = z.strictObject({
  name: z.hostname().max(63),
  labels: named.labels,
  server_type: reference,
  image: reference,
  location: reference,
  ssh_keys: z.array(reference).default([]),
  firewalls: z.array(z.strictObject({ firewall: z.number() })).default([]),
  placement_group: z.number().optional(),
  user_data: z
    .string()
    .max(32 * 1024)
    .default(""),
  start_after_create: z.boolean().default(true),
  networks: z.array(z.number()).max(1, "a server of the lab is in one network at most").default([]),
  automount: z.literal(false).optional(),
  public_net: z
    .strictObject({ enable_ipv4: z.boolean(), enable_ipv6: z.boolean(), ipv4: z.number().optional() })
    .refine(
      (net) => net.enable_ipv4 || (!net.enable_ipv6 && net.ipv4 === undefined),
      "the lab has no server with IPv6 alone",
    )
    .optional(),
});

export type ServerOrder = z.output<typeof server>;

export const primaryIp = z.strictObject({
  ...named,
  type: z.literal("ipv4"),
  location: reference,
  auto_delete: z.literal(false),
  assignee_type: z.literal("server").optional(),
});

export const network = z.strictObject({
  ...named,
  ip_range: z.cidrv4(),
  expose_routes_to_vswitch: z.boolean().default(false),
});
export const subnet = z.strictObject({
  type: z.enum(["cloud", "vswitch"]),
  ip_range: z.cidrv4(),
  network_zone: z.string(),
  vswitch_id: z.number().optional(),
});
export const route = z.strictObject({ destination: z.cidrv4(), gateway: z.ipv4() });
export const attachment = z.strictObject({
  network: z.number(),
  ip: z.ipv4().optional(),
  ip_range: z.cidrv4().optional(),
  alias_ips: z.array(z.never()).optional(),
});

export const loadBalancer = z.looseObject({
  ...named,
  load_balancer_type: reference,
  location: reference.optional(),
  network_zone: z.string().optional(),
});
export const service = z.looseObject({
  protocol: z.literal("tcp").default("tcp"),
  listen_port: z.int(),
  destination_port: z.int(),
  proxyprotocol: z.boolean().default(false),
  health_check: z.looseObject({}).optional(),
});
export const target = z.strictObject({
  type: z.enum(["server", "label_selector", "ip"]),
  server: z.strictObject({ id: z.number() }).optional(),
  label_selector: z.strictObject({ selector: z.string() }).optional(),
  ip: z.strictObject({ ip: z.ipv4() }).optional(),
  use_private_ip: z.boolean().default(false),
});
