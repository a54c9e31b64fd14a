import { formatReport } from "../../../components/cli/plan-command";
import { planCluster } from "../../../components/plan/plan";
import { readManifests, titleOf } from "../../../components/plan/k3s/manifests";
import { mostUnavailable } from "../../../components/plan/k3s/unavailable";
import { volumeName } from "../../../components/plan/nodes/volumes";
import { BEHIND_GATEWAY, POOL, problems, report, spec } from "../specs";

const withPool = (changes, more) => spec({ workers: { eu: { ...POOL, ...changes } }, ...more });
const at = (mountPath, more) => withPool({ volumes: { data: { size: 10, mountPath }, ...more } });
const floating = (changes, more) =>
  spec({ floatingIps: { web: { pool: "eu", location: "fsn1", ...changes } }, ...more });
const manifest = (text) => spec({ manifests: { app: text } });
const MAP = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n";
const metrics = (controlPlaneConfig) => spec({ k3s: { controlPlaneMetrics: true, controlPlaneConfig } });

test.each([
  [
    spec({ maintenance: { maxUnavailable: 1, maxUnavailablePercent: 10 } }),
    /maxUnavailablePercent: maintenance.maxUnavailable is set too/,
  ],
  [spec({ maintenance: { maxUnavailablePercent: 0 } }), /from 1 to 100/],
  [spec({ maintenance: { maxUnavailablePercent: 101 } }), /from 1 to 100/],
  [withPool({ annotations: { "a b": "c" } }), /"a b" is not a valid key/],
  [withPool({ annotations: { "hetzner-k3s/request": "reboot" } }), /reserved for this package/],
  [
    withPool({ annotations: { "flannel.alpha.coreos.com/public-ip-overwrite": "192.0.2.1" } }),
    /reserved for flannel/,
  ],
  [withPool({ annotations: { "etcd.k3s.cattle.io/remove": "true" } }), /reserved for k3s/],
  [withPool({ annotations: { a: { b: 1 } } }), /in quotes if it is JSON/],
  [withPool({ annotations: { a: "b".repeat(17_000) } }), /the limit is 16 KiB/],
  [withPool({ swap: { size: "2G" } }), /swap.size: "2G" is not valid/],
  [withPool({ swap: { size: 2 } }, { k3s: { version: "v1.31.9+k3s1" } }), /Upgrade to k3s 1.32/],
  [at("srv"), /not a plain absolute path/],
  [at("/srv/../etc"), /not a plain absolute path/],
  [at("/srv/a b"), /not a plain absolute path/],
  [at("/"), /not a plain absolute path/],
  [at("/var/lib"), /belongs to k3s or the system/],
  [at("/var/lib/rancher/k3s/server/db"), /k3s\/server belongs to/],
  [
    at("/srv", { logs: { size: 10, mountPath: "/srv/logs" } }),
    /logs.mountPath: another volume is mounted at \/srv/,
  ],
  [at("/srv", { logs: { size: 9, mountPath: "/logs" } }), /from 10 to 10240/],
  [
    withPool({ autoscale: { max: 2 }, volumes: { data: { size: 10, mountPath: "/srv" } } }),
    /gives them no volumes/,
  ],
  [floating({ pool: "ue" }), /there is no pool "ue"/],
  [floating({ location: "ash" }), /the pool is in eu-central, and the floating IP in us-east/],
  [floating({}, { workers: { eu: { ...POOL, count: 0 } } }), /autoscaled or empty/],
  [floating({}, BEHIND_GATEWAY), /no public interface/],
  [manifest("app.yaml"), /not a file name or a URL/],
  [manifest("# nothing\n"), /holds no object/],
  [manifest({ kind: "Namespace" }), /put "\|" after the name/],
  [manifest(`${MAP}---\n${MAP}  namespace: default\n`), /ConfigMap a is in the manifests twice/],
  [
    manifest(`${MAP}---\napiVersion: v1\nkind: Pod\nmetadata: {}`),
    /the document at line 6 has no valid metadata.name/,
  ],
  [manifest(`${MAP}data: "hunter2\n`), /^(?!.*hunter2).*line \d is not valid YAML/],
  [
    manifest(`${MAP.replace("ConfigMap", "Secret")}stringData: { pin: 123456 }`),
    /^(?!.*123456).*has a value that is not text/,
  ],
  [manifest(" ".repeat(2_000_001)), /the limit is 2000000/],
  [spec({ manifests: { "../a": MAP } }), /is not a valid name/],
  [metrics({ "kube-scheduler-arg": ["bind-address=0.0.0.0"] }), /"0.0.0.0" for bind-address contradicts/],
  [metrics({ "etcd-expose-metrics": false }), /contradicts/],
])("case %# is refused", (given, message) =>
  expect(problems(given)).toEqual([expect.stringMatching(message)]),
);

test("swap, volumes and annotations rename no node, and change no config.yaml", () => {
  const volumes = { data: { size: "20", mountPath: "/var/lib/rancher/k3s/storage/", encrypted: "yes" } };
  const given = withPool({ swap: { size: 2 }, volumes, annotations: { a: " b\n", c: 1, d: true, e: null } });
  expect(report(given).nodes).toEqual(report(spec()).nodes);
  expect(planCluster(given, "shop").spec.workers.eu).toMatchObject({
    annotations: { a: " b\n", c: "1", d: "true", e: "" },
    volumes: {
      data: { size: 20, mountPath: "/var/lib/rancher/k3s/storage", encrypted: true, reclaimPolicy: "Retain" },
    },
  });
});

test("the plan lists volumes, floating IPs with their nodes, and the manifests' objects", () => {
  const { workers } = withPool({ count: 2, skip: [1], volumes: { data: { size: 10, mountPath: "/srv" } } });
  const lines = formatReport(report(floating({}, { workers, manifests: { app: MAP } })))
    .replace(/ +/g, " ")
    .split("\n");
  expect(lines).toEqual(
    expect.arrayContaining([
      "data shop-eu-4ead5-2 10 GB /srv false Retain",
      "data shop-eu-4ead5-3 10 GB /srv false Retain",
      "web ipv4 shop-eu-4ead5-2",
      "ConfigMap a",
    ]),
  );
});

test("metrics are served on each control plane's first node IP, beside the user's own flags", () => {
  const [main, worker] = report(metrics({ "kube-scheduler-arg": ["v=2"] })).nodes;
  const bound = `bind-address=${main.internalIps[0]}`;
  expect(main.k3sConfig).toMatchObject({
    "etcd-expose-metrics": true,
    "kube-controller-manager-arg": [bound],
    "kube-scheduler-arg": [bound, "v=2"],
  });
  expect(worker).toEqual(report(spec()).nodes[1]);
});

test.each([
  [{}, 50, 1],
  [{ maxUnavailable: 3 }, 50, 3],
  [{ maxUnavailablePercent: 10 }, 9, 1],
  [{ maxUnavailablePercent: 25 }, 11, 2],
])("with %j, of %i workers %i go together", (maintenance, workers, most) =>
  expect(mostUnavailable(maintenance, workers)).toBe(most),
);

test("a volume's name fits Hetzner's limit", () =>
  expect(volumeName("n".repeat(63), "data", "0a1b2c3d")).toMatch(/^n{55}-0a1b2c3d$/));

test("a manifest that was saved on Windows, or holds a list, names the same objects, and keeps its octal numbers", () => {
  const text = `${MAP}mode: 0644\n---\n---\nkind: List\nitems: [{apiVersion: apps/v1, kind: Deployment, metadata: {name: b, namespace: shop}}]\n`;
  const { texts, objects } = readManifests({ app: `\uFEFF${text.replaceAll("\n", "\r\n")}` });
  expect([texts.app, objects.map(titleOf)]).toEqual([text, ["ConfigMap a", "Deployment.apps shop/b"]]);
});

test.each([undefined, null, {}])("an Output that turns out to be %j is no empty manifest", (value) =>
  expect(readManifests({ app: value }).problems).toEqual([
    expect.objectContaining({ cause: expect.stringContaining("has no text") }),
  ]),
);
