import { POOL, problems, report, spec } from "../specs";

const configs = (changes) => report(spec(changes)).nodes.map(({ k3sConfig }) => k3sConfig);

test("a control plane is told every address, and a worker gets the agent token alone", () => {
  const { nodes, mtu } = report(spec());
  const [[controlPlane], [worker]] = nodes.map(({ internalIps }) => internalIps);
  expect(mtu).toEqual({ node: 1420, pod: 1370 });
  expect(nodes[0].k3sConfig).toMatchObject({
    "node-ip": controlPlane,
    "advertise-address": controlPlane,
    "node-external-ip": "<public-ipv4>",
    "tls-san": ["<public-ipv4>"],
    "flannel-iface": "wg-mesh",
    "secrets-encryption": true,
    "cluster-init": true,
    disable: ["servicelb", "traefik"],
    "node-taint": ["node-role.kubernetes.io/control-plane:NoSchedule"],
  });
  expect(nodes[1].k3sConfig).toMatchObject({
    "node-ip": worker,
    server: `https://${controlPlane}:6443`,
    token: "<agent-token>",
  });
  expect(nodes[1].k3sConfig["kubelet-arg"]).toEqual(
    expect.arrayContaining([`node-ip=${worker}`, "provider-id=hcloud://<server-id>"]),
  );
});

test.each([
  [{ workers: {} }, false],
  [{ workers: { eu: { ...POOL, count: 0 } } }, false],
  [{ scheduleOnControlPlanes: true }, false],
  [{ workers: {}, scheduleOnControlPlanes: false }, true],
])("with %j, the control plane is reserved: %s", (changes, reserved) => {
  expect("node-taint" in configs(changes)[0]).toBe(reserved);
});

test.each([{ enabled: false }, { manageLoadBalancers: false }])(
  "with ccm: %j, k3s's ServiceLB runs",
  (ccm) => {
    expect(configs({ ccm })[0].disable).toEqual(["traefik"]);
  },
);

test("lists are appended, and the nearest layer wins", () => {
  const [controlPlane, worker] = configs({
    k3s: {
      config: { "kubelet-arg": "max-pods=200", v: 1, "node-label+": ["a=1,b=2"] },
      controlPlaneConfig: { disable: "local-storage,traefik", "tls-san+": "k8s.example" },
      workerConfig: { v: 2 },
    },
    workers: {
      eu: {
        ...POOL,
        k3sConfig: {
          "kubelet-arg+": ["--max_pods=50", "eviction-hard=memory.available<1Gi"],
          "node-label": "a=3",
        },
      },
    },
  });
  expect(controlPlane).toMatchObject({
    v: 1,
    disable: ["servicelb", "local-storage", "traefik"],
    "tls-san": ["<public-ipv4>", "k8s.example"],
  });
  expect(worker.v).toBe(2);
  expect(worker["kubelet-arg"].filter((flag) => /pods|eviction/.test(flag))).toEqual([
    "--max_pods=50",
    "eviction-hard=memory.available<1Gi",
  ]);
  expect(worker["node-label"].slice(-2)).toEqual(["b=2", "a=3"]);
});

test("what repeats the plan is accepted", () => {
  const [address] = report(spec()).nodes[0].internalIps;
  const k3s = {
    controlPlaneConfig: {
      "node-ip": address,
      "secrets-encryption": "true",
      "cluster-cidr": ["10.128.0.0/12"],
    },
  };
  expect(configs({ k3s })).toEqual(configs({}));
  expect(
    problems(spec({ k3s: { config: { "kubelet-arg": "cloud-provider=external", "with-node-id": false } } })),
  ).toEqual([]);
});

test.each(["-node-ip", "--node_ip", " node-ip"])(
  "the planned flag stays as it is when %j repeats it",
  (flag) => {
    const [address] = report(spec()).nodes[1].internalIps;
    expect(configs({ k3s: { workerConfig: { "kubelet-arg": `${flag}=${address}` } } })).toEqual(configs({}));
  },
);

test("labels that are added to the kubelet's own are merged", () => {
  const [, worker] = configs({ k3s: { config: { "kubelet-arg": "node-labels+=a=b,c=d" } } });
  expect(worker["kubelet-arg"]).toContain("node-labels+=a=b,c=d");
});

test("a secret value is not printed", () => {
  const controlPlaneConfig = {
    "etcd-s3-secret-key": "hunter2",
    "kube-apiserver-arg": "oidc-client-secret=hunter2",
  };
  expect(JSON.stringify(configs({ k3s: { controlPlaneConfig } }))).not.toContain("hunter2");
});

test.each([
  ["config", { "node-ip": "192.0.2.1" }, /"192\.0\.2\.1" for node-ip contradicts the planned "10\./],
  ["config", { "flannel-iface": "eth0" }, /"eth0" for flannel-iface contradicts the planned "wg-mesh"/],
  [
    "config",
    { "kubelet-arg": ["v=2", "--node_ip=192.0.2.1"] },
    /kubelet-arg\[1\]: "192\.0\.2\.1" for node-ip contradicts/,
  ],
  ["config", { "kubelet-arg+": "node-ip+=192.0.2.1" }, /for node-ip contradicts/],
  [
    "config",
    { "kubelet-arg": "provider-id=k3s://x" },
    /for provider-id contradicts the planned "hcloud:\/\/<server-id>"/,
  ],
  ["config", { "kubelet-arg": "node-labels=a=b" }, /use the pool's labels/],
  ["config", { "kubelet-arg": "node-ip 192.0.2.1" }, /Write each as flag=value/],
  ["config", { "kubelet-arg": { "max-pods": 5 } }, /k3s does not accept a nested or empty value/],
  ["config", { "node-label": "node-role.kubernetes.io/x=y" }, /a kubelet may not set/],
  ["config", { token: "hunter2" }, /^k3s\.config\.token: this cannot be set(?!.*hunter2)/],
  ["config", { "tls-san": "x" }, /only control planes accept this key.*Move it to k3s\.controlPlaneConfig/],
  ["config", { "kubelet-args": "x" }, /unknown k3s key\. Did you mean "kubelet-arg"/],
  ["config", { constructor: "x" }, /unknown k3s key/],
  ["config", { i: "192.0.2.1" }, /"192\.0\.2\.1" for node-ip contradicts the planned "10\./],
  ["config", { "node-ip+": "fd00::1" }, /"fd00::1" for node-ip contradicts the planned "10\./],
  ["config", { "kubelet-arg": "register-node=0" }, /"0" for register-node contradicts the planned "true"/],
  ["config", { "kubelet-arg": "node-labels+=hetzner-k3s/cluster=x" }, /"x" contradicts the planned value/],
  ["config", { "lb-server-port": 7000 }, /"7000" for lb-server-port contradicts the planned "6444"/],
  ["controlPlaneConfig", { disable: ["coredns,ccm"] }, /"ccm" for disable contradicts/],
  [
    "controlPlaneConfig",
    { "disable-kube-proxy": "T" },
    /"T" for disable-kube-proxy contradicts the planned "false"/,
  ],
  [
    "controlPlaneConfig",
    { "etcd-arg": "--advertise-client-urls=https://192.0.2.1:2379" },
    /"https:\/\/192\.0\.2\.1:2379" for advertise-client-urls contradicts the planned "https:\/\/10\.[\d.]+:2379"/,
  ],
  ["controlPlaneConfig", { "etcd-arg": "force-new-cluster" }, /"true" for force-new-cluster contradicts/],
  [
    "controlPlaneConfig",
    { "kube-apiserver-arg": "kubelet-preferred-address-types=ExternalIP" },
    /"ExternalIP" for kubelet-preferred-address-types contradicts the planned "InternalIP,/,
  ],
  ["workerConfig", { "advertise-address": "192.0.2.1" }, /only control planes accept this key/],
  [
    "controlPlaneConfig",
    { "flannel-external-ip": true },
    /"true" for flannel-external-ip contradicts the planned "false"/,
  ],
  ["controlPlaneConfig", { "disable-cloud-controller": true }, /contradicts the planned "false"/],
  ["controlPlaneConfig", { "cluster-cidr": "10.42.0.0/16" }, /use network\.podCidrs/],
  ["controlPlaneConfig", { "cluster-init": true }, /bootstrapping and joining are decided on the host/],
  [
    "controlPlaneConfig",
    { "kube-controller-arg": "cluster-cidr=10.42.0.0/16" },
    /contradicts the planned "10\.128\.0\.0\/12"/,
  ],
])("k3s.%s: %j is refused", (section, config, message) => {
  expect(problems(spec({ k3s: { [section]: config } }))).toEqual([expect.stringMatching(message)]);
});

test("one pool of control planes cannot differ in what all must share", () => {
  const controlPlanes = { main: { ...POOL, k3sConfig: { "cluster-domain": "x.local" } } };
  expect(problems(spec({ controlPlanes }))).toEqual([
    expect.stringContaining("all control planes must agree"),
  ]);
});

test("one node's address is refused for a pool of several", () => {
  const [address] = report(spec()).nodes[1].internalIps;
  expect(
    problems(spec({ workers: { eu: { ...POOL, count: 5, k3sConfig: { "node-ip": address } } } })),
  ).toHaveLength(1);
});
