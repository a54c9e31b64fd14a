/** Whether the mirror has the k3s that new nodes will download. */
import { type Finding, finding } from "../plan/live/findings";
import { k3sDownloads } from "../plan/nodes/prefetch";
import type { Spec } from "../plan/spec/schema";
import { type Answer, ask } from "./request";

export type Architecture = "amd64" | "arm64";
type Release = Pick<Spec["k3s"], "version" | "mirror" | "sha256">;

/** Nodes have another view of the network, so only "no such file" counts against the spec. */
function judge(url: string, { status, summary }: Answer): Finding[] {
  if (status >= 200 && status < 300) return [];
  if (status === 404 || status === 410) {
    return finding("error", {
      path: ["k3s", "version"],
      cause: `${url} was not found (${summary})`,
      remedy: "Choose a release from github.com/k3s-io/k3s/releases, and check k3s.mirror if it is set",
    });
  }
  return finding("unchecked", {
    path: ["k3s", "mirror"],
    cause: `the download ${url} was not checked (${summary})`,
    remedy: "Make sure that the servers can reach it",
  });
}

async function checkBinary(url: string): Promise<Finding[]> {
  const head = await ask(url, { method: "HEAD" });
  // Some servers know only GET.
  return judge(url, head.status >= 400 ? await ask(url, { headers: { range: "bytes=0-0" } }) : head);
}

async function checkSum(binary: string, architecture: Architecture, pinned?: string): Promise<Finding[]> {
  const file = binary.slice(binary.lastIndexOf("/") + 1);
  const url = `${binary.slice(0, -file.length)}sha256sum-${architecture}.txt`;
  const answer = await ask(url);
  const listed = [...answer.body.matchAll(/^([0-9a-f]{64})\s+(\S+)/gm)].find((line) => line[2] === file)?.[1];
  const path = ["k3s", "sha256", architecture];
  // With a sum in the spec, nodes do not read the list.
  if (pinned !== undefined) {
    if (listed === undefined || listed === pinned) return [];
    const cause = `${url} lists the checksum ${listed}, and a node installs k3s only if it has the checksum in the spec`;
    return finding("warning", {
      path,
      cause,
      remedy: "Set it to the checksum of the release in k3s.version",
    });
  }
  if (listed !== undefined) return [];
  if (![200, 404, 410].includes(answer.status)) return judge(url, answer);
  return finding(answer.status === 200 ? "warning" : "error", {
    path,
    cause: `${url} has no checksum for ${file} (${answer.summary})`,
    remedy: "Put k3s's checksum file on the mirror, or set the SHA-256 checksum here",
  });
}

export async function checkDownload(
  k3s: Release,
  architectures: readonly Architecture[],
): Promise<Finding[]> {
  const all = [...new Set(architectures)].map(async (architecture) => {
    const url = k3sDownloads(k3s)[architecture];
    const found = await checkBinary(url);
    return found.length > 0 ? found : checkSum(url, architecture, k3s.sha256[architecture]);
  });
  return (await Promise.all(all)).flat();
}
