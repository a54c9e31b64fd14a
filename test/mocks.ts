import { createHash } from "node:crypto";
import * as pulumi from "@pulumi/pulumi";
import { answerInProcess, newWorld } from "./checks/world";
import { answerTo } from "./steps";

const SECRET_SIGNATURE = "4dabf18193072939515e22adb298388d";

export const isSecret = (value) => value?.[SECRET_SIGNATURE] !== undefined;
export const unwrap = (value) => (isSecret(value) ? value.value : value);

/** The SDK's mock leaves the grandparents' types out of a URN. */
function urnOf(parent, type, name) {
  const above = parent.split("::")[2] ?? "pulumi:pulumi:Stack";
  const types = above === "pulumi:pulumi:Stack" ? type : `${above}$${type}`;
  return `urn:pulumi:${pulumi.getStack()}::${pulumi.getProject()}::${types}::${name}`;
}

/**
 * Previews `program` against mocks, and returns its resources with their inputs and options.
 * `world` answers whatever it asks of Hetzner, a mirror or a bucket.
 */
export async function preview(
  program,
  { project = "project", outputsOf = () => ({}), world = newWorld(), dryRun = true } = {},
) {
  answerInProcess(world);
  const resources = [];
  const options = new Map();
  const outputs = { base64: "A".repeat(44), ipv4Address: "203.0.113.1" };
  const ofType = {
    "hcloud:index/floatingIp:FloatingIp": { ipAddress: "192.0.2.9" },
    "random:index/randomId:RandomId": { hex: "0a1b2c3d" },
  };
  await pulumi.runtime.setMocks(
    {
      newResource(resource) {
        resources.push(resource);
        const id = createHash("sha256").update(`${resource.type} ${resource.name}`).digest().readUInt32BE();
        const { create, stdin } = resource.inputs;
        const printed = resource.type === "command:remote:Command" && {
          stdout: answerTo({ create: unwrap(create), stdin: unwrap(stdin) }),
        };
        const attached = resource.inputs.networks && {
          networks: resource.inputs.networks.map((one) => ({ ...one, macAddress: "86:00:00:00:00:01" })),
        };
        const state = {
          ...resource.inputs,
          ...outputs,
          ...ofType[resource.type],
          ...printed,
          ...attached,
          ...outputsOf(resource),
        };
        return { id: `${id}`, state };
      },
      call: ({ inputs }) => ({ id: "1", servers: world.labelled(inputs.withSelector) }),
    },
    project,
    "test",
    dryRun,
  );
  const monitor = Object.assign(pulumi.runtime.getMonitor(), { newUrn: urnOf });
  const register = monitor.registerResource.bind(monitor);
  const requests = new Map();
  monitor.registerResource = (request, callback) => {
    const [type, name, parent] = [request.getType(), request.getName(), request.getParent()];
    const ignoreChanges = request.getIgnorechangesList();
    requests.set(`${type} ${name}`, {
      urn: urnOf(parent, type, name),
      parent,
      ignoreChanges,
      retainOnDelete: request.getRetainondelete(),
      dependencies: request.getDependenciesList(),
    });
    return register(request, callback);
  };
  const record = ({ type, name, opts }) => void options.set(`${type} ${name}`, opts);
  const result = await program({ transformations: [record] });
  await pulumi.runtime.waitForRPCs();
  // An asset's path is a promise, and no two of those are equal.
  for (const { inputs } of resources)
    if (pulumi.asset.Asset.isInstance(inputs.source)) inputs.source = { path: await inputs.source.path };
  return {
    result,
    resources: resources.map((resource) => ({
      ...resource,
      ...requests.get(`${resource.type} ${resource.name}`),
      opts: options.get(`${resource.type} ${resource.name}`),
    })),
  };
}
