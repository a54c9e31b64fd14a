import { chmodSync } from "node:fs";
import path from "node:path";
import { runtime } from "../../components/host/bundle";
import { cli, scratchFolder } from "./run";

const write = scratchFolder();
const OWN = runtime().id;

const node = (name, held, ready = "True") => ({
  metadata: { name, annotations: held && { "hetzner-k3s/runtime": held } },
  status: { conditions: [{ type: "Ready", status: ready }] },
});

/** The lab's upgrade tests run it with the real kubectl. */
function versions(published, items, failure = "") {
  const script = `#!/bin/sh
    [ -z "$FAILURE" ] || { echo "$FAILURE" >&2; exit 1; }
    case $* in *configmap*) printf %s "$PUBLISHED" ;; *) printf %s "$NODES" ;; esac`;
  const kubectl = write("kubectl", script);
  chmodSync(kubectl, 0o755);
  const env = {
    PATH: path.dirname(kubectl),
    KUBECONFIG: write("kubeconfig", ""),
    PUBLISHED: published,
    NODES: JSON.stringify({ items }),
    FAILURE: failure,
  };
  return cli(["runtime"], { env });
}

test("it says what each node that is behind or ahead needs, and exits with 1", async () => {
  const nodes = [
    node("a", OWN),
    node("b", "0-old"),
    node("c", "0-old", "Unknown"),
    node("d"),
    node("e", "999-new"),
  ];
  const { status, stdout } = await versions(OWN, nodes);
  expect(status).toBe(1);
  expect(
    stdout
      .split("\n")
      .slice(3, -1)
      .map((line) => line.split(/ {2,}/)),
  ).toEqual([
    ["a", "Ready", "stack", OWN],
    ["b", "Ready", "stack", "0-old", expect.stringContaining("updates within a minute")],
    ["c", "NotReady", "stack", "0-old", "updates when it is back"],
    ["d", "Ready", "stack", "none", "run `pulumi up`"],
    ["e", "Ready", "stack", "999-new", expect.stringContaining("upgrade the package")],
  ]);
});

test.each([
  [0, "all have this package's", [node("a", OWN)], "", `This package has runtime ${OWN}`],
  [2, "the cluster is another's", [], "", "no Node that pulumi-hetzner-k3s created"],
  [2, "the API does not answer", [], "connection refused", "the API does not answer"],
])("it exits with %i if %s", async (status, _, nodes, failure, message) => {
  expect(await versions(OWN, nodes, failure)).toMatchObject({
    status,
    output: expect.stringContaining(message),
  });
});
