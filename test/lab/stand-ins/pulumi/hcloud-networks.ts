/** The `hcloud` stand-in's Networks and load balancers. */
import { z } from "zod";
import type { LoadBalancerAnswer } from "../../cloud/client";
import { cloud, named, object, unlessGone } from "./hcloud-objects";
import { type ResourceType, resourceType } from "./provider";

/** A part of another object, which one action adds and another removes. Any change replaces it. */
function part<Shape extends z.ZodRawShape>(
  shape: Shape,
  describe: (inputs: z.output<z.ZodObject<Shape>>) => {
    id: string;
    owner: string;
    add: [string, object];
    remove: [string, object];
  },
): ResourceType {
  const act = (owner: string, [action, body]: [string, object]): Promise<unknown> =>
    cloud.call("POST", `/${owner}/actions/${action}`, body);
  return resourceType({
    inputs: z.strictObject(shape),
    replaces: Object.keys(shape),
    computed: [],
    async create(inputs) {
      const { id, owner, add } = describe(inputs);
      await act(owner, add);
      return { id };
    },
    remove: (_, olds) => act(describe(olds).owner, describe(olds).remove).catch(unlessGone),
  });
}

function protect(id: string, on: boolean): Promise<unknown> {
  return cloud.call("POST", `/load_balancers/${id}/actions/change_protection`, { delete: on });
}

export const NETWORK_TYPES: Record<string, ResourceType> = {
  "hcloud:index/network:Network": object({
    plural: "networks",
    inputs: z.strictObject({ ...named, ipRange: z.string() }),
    replaces: ["ipRange"],
    computed: [],
    body: ({ ipRange }) => ({ ip_range: ipRange }),
  }),
  "hcloud:index/networkSubnet:NetworkSubnet": part(
    {
      networkId: z.int(),
      type: z.string(),
      networkZone: z.string(),
      ipRange: z.string(),
      vswitchId: z.int().optional(),
    },
    ({ networkId, type, networkZone, ipRange, vswitchId }) => ({
      id: `${networkId}-${ipRange}`,
      owner: `networks/${networkId}`,
      add: ["add_subnet", { type, network_zone: networkZone, ip_range: ipRange, vswitch_id: vswitchId }],
      remove: ["delete_subnet", { ip_range: ipRange }],
    }),
  ),
  "hcloud:index/networkRoute:NetworkRoute": part(
    { networkId: z.int(), destination: z.string(), gateway: z.string() },
    ({ networkId, ...route }) => ({
      id: `${networkId}-${route.destination}`,
      owner: `networks/${networkId}`,
      add: ["add_route", route],
      remove: ["delete_route", route],
    }),
  ),
  "hcloud:index/loadBalancer:LoadBalancer": object({
    plural: "load_balancers",
    inputs: z.strictObject({
      ...named,
      location: z.string(),
      loadBalancerType: z.string(),
      deleteProtection: z.boolean().optional(),
    }),
    replaces: ["location"],
    computed: ["ipv4", "ipv6"],
    body: ({ location, loadBalancerType }) => ({ location, load_balancer_type: loadBalancerType }),
    finish: (id, { deleteProtection = false }) => protect(id, deleteProtection),
    outputs: ({ public_net }: LoadBalancerAnswer) => ({ ipv4: public_net.ipv4.ip, ipv6: public_net.ipv6.ip }),
  }),
  "hcloud:index/loadBalancerNetwork:LoadBalancerNetwork": part(
    { loadBalancerId: z.int(), subnetId: z.string() },
    ({ loadBalancerId, subnetId }) => {
      const [network, range] = subnetId.split("-");
      return {
        id: `${loadBalancerId}-${network}`,
        owner: `load_balancers/${loadBalancerId}`,
        add: ["attach_to_network", { network: Number(network), ip_range: range }],
        remove: ["detach_from_network", { network: Number(network) }],
      };
    },
  ),
  "hcloud:index/loadBalancerService:LoadBalancerService": part(
    { loadBalancerId: z.string(), protocol: z.string(), listenPort: z.int(), destinationPort: z.int() },
    ({ loadBalancerId, protocol, listenPort, destinationPort }) => ({
      id: `${loadBalancerId}__${listenPort}`,
      owner: `load_balancers/${loadBalancerId}`,
      add: ["add_service", { protocol, listen_port: listenPort, destination_port: destinationPort }],
      remove: ["delete_service", { listen_port: listenPort }],
    }),
  ),
  "hcloud:index/loadBalancerTarget:LoadBalancerTarget": part(
    {
      loadBalancerId: z.int(),
      type: z.string(),
      labelSelector: z.string().optional(),
      ip: z.string().optional(),
      usePrivateIp: z.boolean().optional(),
    },
    ({ loadBalancerId, type, labelSelector, ip, usePrivateIp }) => {
      const target = { type, ...(ip ? { ip: { ip } } : { label_selector: { selector: labelSelector } }) };
      return {
        id: `${loadBalancerId}-${ip ?? labelSelector}`,
        owner: `load_balancers/${loadBalancerId}`,
        add: ["add_target", { ...target, use_private_ip: usePrivateIp }],
        remove: ["remove_target", target],
      };
    },
  ),
};
