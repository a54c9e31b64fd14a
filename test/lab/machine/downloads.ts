/** Fills the folder that the lab serves over HTTP: k3s's releases, charts, and container images. */
import { createHash } from "node:crypto";
import {
  chmodSync,
  copyFileSync,
  cpSync,
  mkdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import path from "node:path";
import { CHART_REPOSITORY, ROBOT_NAME } from "../addresses";
import { run } from "../run";
import { type Installed, installTraefik } from "./install";
import { kindOf, type Parts } from "./programs";
import { findOnPath } from "./requirements";

/** Each of them is the stand-in, which runs the one Kubernetes that the lab has. */
const K3S_RELEASES = ["v1.34.3+k3s1", "v1.36.4+k3s1", "v1.36.5+k3s1", "v1.37.1+k3s1"];
/** Releases of the lab's own, by the role in which each fails to start. */
const BROKEN_RELEASES = { "v1.36.90+k3s1": "server", "v1.36.91+k3s1": "agent", "v1.37.90+k3s1": "server" };

const LOADER = "/lib64/ld-linux-x86-64.so.2";

function sha256(data: string | Buffer): string {
  return createHash("sha256").update(data).digest("hex");
}

function put(file: string, data: string | Buffer): void {
  mkdirSync(path.dirname(file), { recursive: true });
  writeFileSync(file, data);
}

function addK3s(web: string): void {
  const launcher = readFileSync(path.join(__dirname, "../stand-ins/k3s/k3s.sh"), "utf8");
  const broken = new Map(Object.entries(BROKEN_RELEASES));
  for (const version of [...K3S_RELEASES, ...broken.keys()]) {
    const fault = broken.has(version)
      ? `[ "$1" != ${broken.get(version)} ] || { echo "fatal: this release is broken" >&2; exit 1; }\n`
      : "";
    const binary = `${launcher.replace("\n", `\n${fault}`)}# ${version}\n`;
    // As in the real list, another name starts with "k3s".
    const sums = `${sha256("images")}  k3s-airgap-images-amd64.tar\n${sha256(binary)}  k3s\n`;
    for (const [mirror, served] of Object.entries({ k3s: binary, corrupt: `${binary}# altered\n` })) {
      put(path.join(web, mirror, version, "k3s"), served);
      put(path.join(web, mirror, version, "sha256sum-amd64.txt"), sums);
    }
  }
}

async function addCharts(web: string, folders: string[], helm: string): Promise<void> {
  const charts = path.join(web, "charts");
  await run([helm, "package", ...folders, "--destination", charts]);
  await run([helm, "repo", "index", charts, "--url", CHART_REPOSITORY]);
}

/** An image of one layer, under the paths of the OCI distribution API. */
async function addImage(web: string, reference: string, root: string, settings: object): Promise<void> {
  const [repository = "", tag = ""] = reference.split(":");
  const store = (
    kind: string,
    mediaType: string,
    data: string | Buffer,
  ): { mediaType: string; digest: string; size: number } => {
    const digest = `sha256:${sha256(data)}`;
    put(path.join(web, "v2", repository, kind, digest), data);
    return { mediaType: `application/vnd.oci.image.${mediaType}`, digest, size: Buffer.byteLength(data) };
  };
  await run(["tar", "--create", "--file", `${root}.tar`, "--directory", root, "."]);
  const layer = store("blobs", "layer.v1.tar", readFileSync(`${root}.tar`));
  rmSync(`${root}.tar`);
  const image = {
    architecture: "amd64",
    os: "linux",
    config: { Env: ["PATH=/bin"], ...settings },
    rootfs: { type: "layers", diff_ids: [layer.digest] },
  };
  const config = store("blobs", "config.v1+json", JSON.stringify(image));
  const manifest = JSON.stringify({
    schemaVersion: 2,
    mediaType: "application/vnd.oci.image.manifest.v1+json",
    config,
    layers: [layer],
  });
  store("manifests", "manifest.v1+json", manifest);
  put(path.join(web, "v2", repository, "manifests", tag), manifest);
}

/** Copies a program and its libraries into an image's root. */
async function addProgram(root: string, program: string, name: string): Promise<void> {
  const libraries = (await run(["sh", "-c", 'ldd "$0" || true', program])).match(/\/\S+(?= \(0x)/g) ?? [];
  for (const [from, to] of [[program, `/bin/${name}`], ...libraries.map((file) => [file, file])] as [
    string,
    string,
  ][]) {
    mkdirSync(path.dirname(root + to), { recursive: true });
    copyFileSync(from, root + to);
    chmodSync(root + to, 0o755);
  }
}

/** Only for the test that needs it, since it is large. */
export async function addTraefik(folder: string): Promise<void> {
  const root = path.join(folder, "images/traefik");
  await addProgram(root, await installTraefik(), "traefik");
  // It names the loader, which ldd does not say of a program that needs no library.
  cpSync(LOADER, root + LOADER, { dereference: true });
  await addImage(path.join(folder, "web"), "library/traefik:lab", root, { Entrypoint: ["traefik"] });
  rmSync(root, { recursive: true });
}

/** Only for the tests that need it, since it is large. The chart is always served. */
export async function addAutoscaler(folder: string): Promise<void> {
  const root = path.join(folder, "images/autoscaler");
  const real = findOnPath("cluster-autoscaler");
  await addProgram(root, real ?? process.execPath, "main");
  // The chart runs it by this name.
  const program = path.join(root, "cluster-autoscaler");
  if (real) symlinkSync("bin/main", program);
  else
    writeFileSync(program, `#!/bin/main\n${readFileSync(path.join(folder, "js/autoscaler.js"), "utf8")}`, {
      mode: 0o755,
    });
  await addImage(path.join(folder, "web"), "autoscaling/cluster-autoscaler:v1.36.1", root, {
    WorkingDir: "/",
  });
  rmSync(root, { recursive: true });
}

export async function prepareDownloads(folder: string, { tools, images }: Installed): Promise<Parts> {
  const web = path.join(folder, "web");
  addK3s(web);
  const chart = process.env.LAB_CCM_CHART;
  const autoscalerChart = process.env.LAB_AUTOSCALER_CHART;
  const standIn = (name: string): string => path.join(__dirname, "../stand-ins", name, "chart");
  await addCharts(
    web,
    [chart ?? standIn("ccm"), standIn("csi"), autoscalerChart ?? standIn("autoscaler")],
    path.join(tools, "bin/helm"),
  );

  const busybox = path.join(folder, "images/busybox");
  await addProgram(busybox, path.join(images.bookworm, "srv/static/busybox"), "busybox");
  const applets = (await run([path.join(busybox, "bin/busybox"), "--list"])).trim().split("\n");
  for (const applet of applets.filter((name) => name !== "busybox"))
    symlinkSync("busybox", path.join(busybox, "bin", applet));
  await addImage(web, "library/busybox:lab", busybox, { Cmd: ["sleep", "2147483647"] });

  const ccm = path.join(folder, "images/ccm");
  const real = findOnPath("hcloud-cloud-controller-manager");
  await addProgram(ccm, real ?? process.execPath, "main");
  const [cert = "", key = ""] = ["robot.crt", "robot.key"].map((name) => path.join(folder, name));
  const subject = ["-subj", `/CN=${ROBOT_NAME}`, "-addext", `subjectAltName=DNS:${ROBOT_NAME}`];
  await run([
    "openssl",
    "req",
    "-x509",
    "-newkey",
    "ec",
    "-pkeyopt",
    "ec_paramgen_curve:P-256",
    "-nodes",
    ...subject,
    "-out",
    cert,
    "-keyout",
    key,
  ]);
  copyFileSync(cert, path.join(ccm, "robot.crt"));
  copyFileSync(path.join(folder, "js/ccm.js"), path.join(ccm, "ccm.js"));
  await addImage(web, "hetznercloud/hcloud-cloud-controller-manager:v1.35.0", ccm, {
    Env: ["PATH=/bin", "SSL_CERT_FILE=/robot.crt", "NODE_EXTRA_CA_CERTS=/robot.crt"],
    Entrypoint: real ? ["main"] : ["main", "/ccm.js"],
  });
  rmSync(path.join(folder, "images"), { recursive: true });
  return [
    ["Hetzner's CCM", kindOf(real)],
    ["The CCM's chart", kindOf(chart)],
    ["The cluster autoscaler", kindOf(findOnPath("cluster-autoscaler"))],
    ["The autoscaler's chart", kindOf(autoscalerChart)],
  ];
}
