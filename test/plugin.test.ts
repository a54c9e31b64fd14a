import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import http from "node:http";
import path from "node:path";
import { promisify } from "node:util";
import { credentials, Server, ServerCredentials } from "@grpc/grpc-js";
import { EngineService } from "@pulumi/pulumi/proto/engine_grpc_pb";
import { LogSeverity } from "@pulumi/pulumi/proto/engine_pb";
import { ResourceProviderClient } from "@pulumi/pulumi/proto/provider_grpc_pb";
import { CheckRequest, DeleteRequest, GetSchemaRequest } from "@pulumi/pulumi/proto/provider_pb";
import { Analyzer } from "@pulumi/pulumi/provider/experimental/analyzer";
import { Empty } from "google-protobuf/google/protobuf/empty_pb";
import { Struct } from "google-protobuf/google/protobuf/struct_pb";
import { Cluster } from "../components/cluster/cluster";
import { declareAsPluginResources } from "../components/robot/resource";
import { newWorld } from "./checks/world";
import { isSecret, preview } from "./mocks";
import { ROBOT, spec } from "./plan/specs";
import { HOST_KEY } from "./steps";

const read = (file) => JSON.parse(readFileSync(file, "utf8"));
const [root, plugin] = [read("package.json"), read("components/package.json")];

describe("Pulumi's analyser", () => {
  let components, typeDefinitions;
  beforeAll(() => {
    const analyzer = new Analyzer(path.resolve("components"), plugin.name, plugin, new Set(["Cluster"]));
    ({ components, typeDefinitions } = analyzer.analyze());
  });

  test("reads every field of the spec, with the topology plain and credentials as inputs", () => {
    const { inputs } = components.Cluster;
    expect(Object.keys(inputs)).toEqual(Object.keys(read("docs/spec.schema.json").properties));
    expect([inputs.workers.plain, inputs.hcloudToken.plain]).toEqual([true, undefined]);
    expect(typeDefinitions.PoolArgs.properties.count).toMatchObject({
      type: "number",
      plain: true,
      optional: true,
    });
    expect(typeDefinitions.NetworkMode.enum.map(({ value }) => value)).toEqual(["mesh", "private"]);
  });

  test("finds the outputs, and no private field among them", () => {
    expect(Object.keys(components.Cluster.outputs).sort()).toEqual([
      "clusterIdentifier",
      "egressAddress",
      "floatingIps",
      "kubeconfig",
      "loadBalancers",
      "networkId",
      "nodes",
      "oidcKubeconfig",
      "peerKubeconfig",
      "peers",
      "publicAddresses",
      "secret",
      "ssh",
      "userKubeconfigs",
      "volumePassphrase",
    ]);
  });
});

test("the plugin has the package's version and dependencies, and TypeScript to run with", () => {
  expect(plugin.version).toBe(root.version);
  expect(plugin.dependencies).toEqual({
    ...root.dependencies,
    ...root.peerDependencies,
    tsx: root.devDependencies.tsx,
    typescript: root.devDependencies.typescript,
  });
});

test("in the plugin, Robot's resources are its own, with the secrets and options that they have in TypeScript", async () => {
  const network = { mode: "private", vSwitch: { vlan: 4000 } };
  const robot = { user: "user", password: "password", servers: { metal: ROBOT } };
  const server = {
    server_number: 321,
    server_ip: "198.51.100.1",
    status: "ready",
    product: "AX42",
    dc: "FSN1-DC1",
  };
  const world = newWorld({ robotServers: [server] });
  const outputsOf = ({ type }) =>
    type.endsWith(":RobotMachine") && { result: { hostId: "1", hostKey: HOST_KEY } };
  const declared = async () => {
    const args = spec({ hcloudToken: "t".repeat(64), robot, network });
    const { resources } = await preview((opts) => new Cluster("shop", args, opts), { world, outputsOf });
    return resources
      .filter(({ custom, type }) => custom && type.includes("hetzner-k3s"))
      .sort((a, b) => a.name.localeCompare(b.name));
  };
  const dynamic = await declared();
  declareAsPluginResources();
  const own = await declared();

  expect(own.map(({ type }) => type)).toEqual(
    ["RobotMachine", "RobotFirewall", "RobotVSwitch", "RobotVSwitchPort"].map(
      (kind) => `hetzner-k3s:index:${kind}`,
    ),
  );
  const traits = ({ name, inputs, ignoreChanges, opts }) => [
    name,
    Object.keys(inputs).filter((key) => isSecret(inputs[key]) && key !== "__provider"),
    ignoreChanges,
    opts.additionalSecretOutputs,
  ];
  expect(own.map(traits)).toEqual(dynamic.map(traits));
  expect(own[0].opts.additionalSecretOutputs).toEqual(["credentials", "ssh"]);
  expect(own.map(({ opts }) => opts.aliases)).toEqual(dynamic.map(({ type }) => [{ type }]));
  expect(dynamic.map(({ opts }) => opts.aliases)).toEqual(own.map(({ type }) => [{ type }]));
});

describe("the plugin, started as Pulumi's language host starts it", () => {
  let child, client;
  const logged = [];
  const engine = new Server();
  engine.addService(EngineService, {
    log({ request }, answer) {
      logged.push([request.getSeverity(), request.getMessage()]);
      answer(null, new Empty());
    },
  });
  const call = (method, request) => promisify(client[method]).call(client, request);

  beforeAll(async () => {
    const own = await promisify(engine.bindAsync).call(
      engine,
      "127.0.0.1:0",
      ServerCredentials.createInsecure(),
    );
    const program = [
      require.resolve("@pulumi/pulumi/cmd/run-plugin"),
      path.resolve("components"),
      `127.0.0.1:${own}`,
    ];
    child = spawn(process.execPath, program, { stdio: ["ignore", "pipe", "inherit"] });
    const [port] = await Promise.race([once(child.stdout, "data"), once(child, "exit")]);
    client = new ResourceProviderClient(`127.0.0.1:${Number(port)}`, credentials.createInsecure());
  });
  afterAll(() => {
    client?.close();
    child.kill();
    engine.forceShutdown();
  });

  test("offers the cluster and nothing else", async () => {
    const { name, version, resources } = JSON.parse(
      (await call("getSchema", new GetSchemaRequest())).getSchema(),
    );
    expect([name, version, Object.keys(resources)]).toEqual([
      plugin.name,
      plugin.version,
      ["hetzner-k3s:index:Cluster"],
    ]);
  });

  test("serves a Robot server with no program running", async () => {
    const request = new CheckRequest()
      .setUrn("urn:pulumi:prod::shop::hetzner-k3s:index:RobotMachine::metal")
      .setOlds(Struct.fromJavaScript({ name: "old" }))
      .setNews(Struct.fromJavaScript({ name: "new" }));
    expect((await call("check", request)).toObject().failuresList).toEqual([
      { property: "name", reason: expect.stringContaining('it joined as "old"') },
    ]);
  });

  test("gives a warning to the engine before the operation ends", async () => {
    const vSwitch = { id: 5, server: [{ server_number: 9, status: "ready" }] };
    const robot = http.createServer((_, response) => response.end(JSON.stringify(vSwitch)));
    await once(robot.listen(0, "127.0.0.1"), "listening");
    const login = {
      user: "user",
      password: "password",
      endpoint: `http://127.0.0.1:${robot.address().port}`,
    };
    const request = new DeleteRequest()
      .setUrn("urn:pulumi:prod::shop::hetzner-k3s:index:RobotVSwitch::metal")
      .setProperties(Struct.fromJavaScript({ credentials: login, result: { id: "5" } }));
    await call("delete", request).finally(() => robot.close().closeAllConnections());
    expect(logged).toEqual([
      [LogSeverity.WARNING, "vSwitch 5 was not cancelled, since other servers are on it."],
    ]);
  });
});
