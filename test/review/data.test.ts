import { POOL } from "../plan/specs";
import { previewBetween, reviewOf } from "./previews";

const workers = (changes) => ({ workers: { eu: { ...POOL, ...changes } } });
const volume = (changes) => workers({ volumes: { data: { size: 20, mountPath: "/srv", ...changes } } });
const map = (name, value = "a") =>
  JSON.stringify({ apiVersion: "v1", kind: "ConfigMap", metadata: { name }, data: { value } });
const manifests = (...texts) => ({ manifests: { app: texts.join("\n---\n") } });
const floating = { floatingIps: { web: { pool: "eu", location: "fsn1" } } };
const DELETE = { reclaimPolicy: "Delete" };

test.each([
  ["a new volume", {}, volume({ encrypted: true }), [], false, "the new step `volume/mount.sh`"],
  ["a volume that is retained", volume(), {}, ["Volume detached"], false, "kept and billed"],
  ["a volume that is not", volume(DELETE), {}, ["Volume deleted"], true, "-data-0a1b2c3d`, with all data"],
  ["another policy", volume(), volume(DELETE), ["Volume no longer retained"], false, "from now on"],
  ["a smaller volume", volume(), volume({ size: 10 }), ["Update will fail"], false, "would shrink"],
  ["a new floating IP", {}, floating, [], false, "the new step `floating/configure.sh`"],
  ["a floating IP that goes", floating, {}, ["Address lost"], true, "the floating IP `shop-web` is deleted"],
  ["a new object", {}, manifests(map("a")), ["Manifests"], false, "`ConfigMap a` will be applied"],
  [
    "a changed object",
    manifests(map("a")),
    manifests(map("a", "hunter2")),
    ["Manifests"],
    false,
    "their text changes",
  ],
  ["an object that goes", manifests(map("a")), {}, ["Objects deleted"], true, "`ConfigMap a` will leave"],
  [
    "swap",
    {},
    workers({ swap: { size: 2 } }),
    [],
    false,
    "**restarted** (file `/var/lib/rancher/k3s/agent/etc/kubelet.conf.d/50-swap-2gib.conf`)",
  ],
  ["an annotation", {}, workers({ annotations: { a: "b" } }), [], false, "run again (setting `annotations`"],
  ["metrics", {}, { k3s: { controlPlaneMetrics: true } }, [], false, "`etcd-expose-metrics`"],
])("%s is reviewed", async (_, before, after, titles, destructive, words) => {
  const found = reviewOf(await previewBetween(before, after));
  expect([found.dangers.map(({ title }) => title), found.destructive]).toEqual([titles, destructive]);
  expect(found.comment).toContain(words);
  expect(found.comment).not.toContain("hunter2");
});

test("a floating IP is bought", async () =>
  expect(reviewOf(await previewBetween({}, floating)).purchases).toContainEqual({
    ...{ kind: "floatingIp", type: "ipv4", location: "fsn1", count: 1 },
  }));
