import { CHART_REPOSITORY, CLIENTS, K3S_MIRROR, PRIVATE_REGISTRY, S3, TOKEN } from "../../lab/addresses";
import { addTraefik } from "../../lab/machine/downloads";
import { eventually } from "../../lab/run";
import { Stack } from "../../lab/stack";
import { expectHealthy } from "../doctor";
import {
  apply,
  canConnect,
  describeInLab,
  failing,
  failingUp,
  getJson,
  inventory,
  isReady,
  k3sStart,
  newSshKey,
  podSpec,
  readyPod,
  up,
} from "../harness";
import { namesIn, serversOf } from "../root-stack";

describeInLab("the production example", (context) => {
  let lab, stack, robot, outputs, worker, controlPlane;
  const key = newSshKey();
  const system = (...args) => getJson(stack, ...args, "--namespace", "kube-system");

  async function configure(changes) {
    stack.configure({
      ...{ admins: [CLIENTS.deployer], controlPlanes: 1, protect: false },
      ...{ k3sMirror: K3S_MIRROR, chartRepository: CHART_REPOSITORY },
      ...{ registry: `http://${PRIVATE_REGISTRY.host}`, registryUser: PRIVATE_REGISTRY.username },
      ...{ s3Endpoint: S3.endpoint, s3Bucket: S3.bucket, s3AccessKey: S3.accessKey },
      ...{ serverNumber: 7, hostKey: robot.hostKey },
      ...changes,
    });
    const secrets = {
      privateKey: key.privateKey,
      registryPassword: PRIVATE_REGISTRY.password,
      s3SecretKey: S3.secretKey,
    };
    for (const [name, value] of Object.entries(secrets)) await stack.setSecret(name, value);
  }

  beforeAll(async () => {
    ({ lab } = context);
    [robot] = await Promise.all([
      lab.control("addRobotServer", 7, key.publicKey),
      lab.control("startS3"),
      addTraefik(lab.folder),
    ]);
    stack = await Stack.create(lab, "examples/production", "test", {});
    await configure();
    await up(stack);
    outputs = await stack.outputs();
    [controlPlane, worker] = await namesIn(lab, "main", "apps");
  });

  test("every node is ready, a snapshot is in the bucket, and the state has no password in the clear", async () => {
    expect((await getJson(stack, "nodes")).items.map(isReady)).toEqual([true, true, true]);
    expect(await lab.control("listBucket")).toContainEqual(expect.stringContaining("first-"));
    const state = JSON.stringify(await stack.state()) + stack.transcript;
    for (const secret of ["a password with", TOKEN, S3.secretKey, "/srv/cache"])
      expect(state).not.toContain(secret);
  });

  test("a pod's image comes from the mirror, which asks for the password", async () => {
    const answer = "#!/bin/sh\necho; echo $HTTP_X_FORWARDED_FOR";
    const script =
      'mkdir -p /www/cgi-bin; echo "$0" >/www/cgi-bin/client; chmod +x /www/cgi-bin/client; exec httpd -f -h /www';
    const spec = podSpec("web", { nodeName: "shop-test-robot-7" });
    Object.assign(spec.containers[0], {
      image: "registry.example.com/private/busybox:lab",
      command: ["sh", "-c", script, answer],
    });
    await apply(stack, {
      apiVersion: "v1",
      kind: "Pod",
      metadata: { name: "web", labels: { app: "web" } },
      spec,
    });
    expect(isReady(await readyPod(stack, "web"))).toBe(true);
    const anonymous = ["curl", "-si", `http://${PRIVATE_REGISTRY.host}/v2/private/busybox/manifests/lab`];
    expect((await lab.attempt("stranger", anonymous)).stdout).toContain("401");
  });

  test("Traefik, behind the stack's one load balancer, tells the application a stranger's own address", async () => {
    const backend = { service: { name: "web", port: { number: 80 } } };
    await apply(
      stack,
      {
        apiVersion: "v1",
        kind: "Service",
        metadata: { name: "web" },
        spec: { selector: { app: "web" }, ports: [{ port: 80 }] },
      },
      {
        apiVersion: "networking.k8s.io/v1",
        kind: "Ingress",
        metadata: { name: "web" },
        spec: { rules: [{ http: { paths: [{ path: "/", pathType: "Prefix", backend }] } }] },
      },
    );
    const ask = ["curl", "-sf", "-m", "3", `http://${outputs.webAddress}/cgi-bin/client`];
    const seen = await eventually("an answer", async () =>
      (await lab.attempt("stranger", ask)).stdout.trim(),
    );
    expect(seen).toBe(CLIENTS.stranger);
    expect((await lab.cloud.list("load_balancers")).map(({ name }) => name)).toEqual(["shop-test-lb-web"]);
  });

  test("a pod reaches Traefik too, through the load balancer and at its Service", async () => {
    const { spec } = await system("service", "traefik");
    const seenAt = (address) =>
      eventually(
        address,
        () => stack.kubectl(["exec", "web", "--", "wget", "-qO-", `http://${address}/cgi-bin/client`]),
        30,
      );
    expect(await seenAt(outputs.webAddress)).toBe(robot.address);
    expect(await seenAt(spec.clusterIP)).toBe((await getJson(stack, "pod", "web")).status.podIP);
  });

  const drain = (node, selector, ...more) =>
    stack.kubectl(["drain", node, "--pod-selector", selector, "--timeout", "120s", ...more]);
  const podsOf = async (selector) => (await system("pods", "--selector", selector)).items;

  test("no request is lost while Traefik's nodes are drained, even one that has both of its pods", async () => {
    const selector = "app.kubernetes.io/name=traefik";
    const others = [worker, "shop-test-robot-7"];
    await stack.kubectl(["cordon", ...others]);
    for (const node of others) await drain(node, selector);
    await stack.kubectl(["uncordon", ...others]);
    await eventually("both pods", async () => (await podsOf(selector)).filter(isReady).length === 2);
    expect((await podsOf(selector)).map(({ spec }) => spec.nodeName)).toEqual([controlPlane, controlPlane]);

    const ask = ["curl", "-sf", "-m", "10", `http://${outputs.webAddress}/cgi-bin/client`];
    await eventually("an answer", async () => (await lab.attempt("stranger", ask)).status === 0);
    let draining = true;
    const drained = drain(controlPlane, selector).finally(() => (draining = false));
    const statuses = [];
    const status = [...ask, "--output", "/dev/null", "--write-out", "%{exitcode} %{http_code}"];
    while (draining) statuses.push((await lab.attempt("stranger", status)).stdout);
    await drained;
    await stack.kubectl(["uncordon", controlPlane]);
    expect([...new Set(statuses)]).toEqual(["0 200"]);
    expect((await podsOf(selector)).map(({ spec }) => spec.nodeName).sort()).toEqual(others.sort());
  });

  test("CoreDNS gets a second replica, and its last ready one cannot be evicted", async () => {
    // The lab's k3s has no CoreDNS, so this stands for it, on one node.
    const labels = { "k8s-app": "kube-dns" };
    const spec = podSpec("coredns", { nodeSelector: { "kubernetes.io/hostname": worker } });
    await apply(stack, {
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata: { name: "coredns", namespace: "kube-system" },
      spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
    });
    const ready = async () => (await podsOf("k8s-app=kube-dns")).filter(isReady).length;
    await eventually("two replicas", async () => (await ready()) === 2, 120);
    await expect(drain(worker, "k8s-app=kube-dns", "--timeout", "8s")).rejects.toThrow("disruption budget");
    expect(await ready()).toBe(1);
    await stack.kubectl(["uncordon", worker]);
    await stack.kubectl(["delete", "deployment", "coredns", "--namespace", "kube-system"]);
  });

  test("the CSI driver is on the Cloud nodes alone, and a claim gets the encrypted class", async () => {
    const { items } = await system("pods", "--selector", "app=hcloud-csi-node");
    expect(items.map(({ spec }) => spec.nodeName).sort()).toEqual([worker, controlPlane]);
    const spec = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "10Gi" } } };
    await apply(stack, { apiVersion: "v1", kind: "PersistentVolumeClaim", metadata: { name: "data" }, spec });
    const { storageClassName } = (await getJson(stack, "pvc", "data")).spec;
    const { parameters } = await getJson(stack, "storageclass", storageClassName);
    const { data } = await system("secret", parameters["csi.storage.k8s.io/node-publish-secret-name"]);
    expect(atob(data["encryption-passphrase"])).toMatch(/^[0-9a-f]{64}$/);
  });

  test("the extra rule lets in the administrator and no stranger, on Cloud and Robot alike", async () => {
    for (const [server, address] of [
      [worker, outputs.publicAddresses["egress-a"]],
      ["7", robot.address],
    ]) {
      await lab.onServer(server, "systemd-run /srv/static/busybox httpd -f -p 9100");
      await eventually("the port", () => canConnect(lab, "deployer", address, 9100), 20);
      expect(await canConnect(lab, "stranger", address, 9100)).toBe(false);
    }
  });

  test("each host has its own pool's packages, sysctls and script", async () => {
    const look =
      "sysctl -n net.core.somaxconn; command -v tree || echo no; test -d /srv/cache && echo yes || echo no";
    const found = await Promise.all([worker, "7", controlPlane].map((server) => lab.onServer(server, look)));
    expect(found).toEqual(["8192\n/usr/bin/tree\nyes", "16384\nno\nno", "4096\nno\nno"]);
  });

  test("unattended-upgrades takes security updates alone, and may not reboot", async () => {
    const settings = await lab.onServer("7", "apt-config dump APT::Periodic Unattended-Upgrade");
    expect(settings).toContain('APT::Periodic::Unattended-Upgrade "1"');
    expect(settings).toContain('Unattended-Upgrade::Automatic-Reboot "false"');
    expect(await lab.onServer("7", "unattended-upgrade --dry-run --verbose 2>&1")).toMatch(
      /Allowed origins are: origin=Debian,codename=bookworm-security, origin=Ubuntu,archive=bookworm-security$/m,
    );
  });

  test("the doctor finds nothing", () => expectHealthy(lab, stack));

  test("a script that fails stops the update with its output; mended, it runs once, and k3s does not restart", async () => {
    const before = await k3sStart(lab, worker);
    await configure({ setupScript: "echo 'no such disk'; exit 3" });
    expect(await failingUp(stack)).toMatch(/the set-up script ended with 3[^]*no such disk/);

    const setupScript = '#!/bin/sh\r\necho "it\'s $((1 + 1))" >>/srv/runs\r\n';
    await configure({ setupScript });
    await up(stack);
    await configure({ setupScript, sysctls: { "net.ipv4.tcp_fin_timeout": "20" } });
    await up(stack);
    expect(
      await lab.onServer(worker, "cat /srv/runs; sysctl -n net.core.somaxconn net.ipv4.tcp_fin_timeout"),
    ).toBe("it's 2\n4096\n20");
    expect(await k3sStart(lab, worker)).toBe(before);
  });

  test("no address is moved between servers that exist together", async () => {
    await configure({ generation: 1 });
    expect(await failing(stack, "preview")).toContain(`${worker} has "egress-a" until it is deleted`);
    await configure({ address: "egress-b" });
    expect(await failingUp(stack)).toContain('would have to be powered off to get "egress-b"');
  });

  test("the pool is replaced onto the spare address, and both addresses stay", async () => {
    await configure({ generation: 1, address: "egress-b" });
    await up(stack);
    const servers = await serversOf(lab, "apps");
    expect(servers.map(({ public_net }) => public_net.ipv4.ip)).toEqual([
      outputs.publicAddresses["egress-b"],
    ]);
    expect((await lab.cloud.list("primary_ips")).map(({ ip }) => ip).sort()).toEqual(
      Object.values(outputs.publicAddresses).sort(),
    );
    await stack.run(["preview", "--expect-no-changes"]);
  });

  test("a destroy leaves nothing at Hetzner", async () => {
    await stack.run(["destroy", "--yes", "--skip-preview"]);
    expect(await inventory(lab)).toEqual([]);
  });
});
