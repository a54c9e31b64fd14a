/** Runs `kubectl get` and `kubectl config view`, and nothing else. */
import { execFile } from "node:child_process";
import { CannotLook } from "../finding";
import { missingKubeconfig } from "./kubeconfig";

export interface Target {
  kubeconfig?: string;
  context?: string;
}

const REQUEST_SECONDS = 20;
/** kubectl repeats a request that times out, and fetches a long list in several. */
const COMMAND_SECONDS = 120;
const CHOOSE = "Check the path in --kubeconfig or KUBECONFIG, and the name in --context";
const REACH = "Check the kubeconfig's server, and that the firewall lets this machine reach it";

/** What kubectl prints may quote the kubeconfig, a Secret or a login plugin, so it is matched and never passed on. */
const FAILURES = [
  [
    "forbidden",
    /\(Forbidden\)/,
    "this user does not have permission",
    "Use a user whose RBAC role allows get and list on that resource",
  ],
  [
    "kubeconfig",
    /error loading config|^error: (stat|open|read) |unable to read/m,
    "the kubeconfig, or a file that it names, cannot be read",
    "Give the path of a valid one with --kubeconfig",
  ],
  [
    "context",
    /current-context|context.* (not found|does not exist)|cannot locate (context|cluster|user)|no configuration/,
    "there is no kubeconfig, or it lacks the context",
    CHOOSE,
  ],
  [
    "plugin",
    /getting credentials/,
    "the kubeconfig's login plugin failed",
    'Run "kubectl get nodes" to see why',
  ],
  [
    "login",
    /Unauthorized|must be logged in|provide credentials|remote error: tls|error: EOF/,
    "the API refused the login",
    "Get a new kubeconfig from the cluster",
  ],
  [
    "trust",
    /x509:/,
    "the API's certificate has expired, or does not match the kubeconfig's CA or address",
    "Get a new kubeconfig, and use an address that the certificate names (k3s: tls-san)",
  ],
  [
    "unreachable",
    /refused|Unable to connect|deadline exceeded|[Tt]imeout|no such host|unable to handle/,
    "the API does not answer",
    REACH,
  ],
] as const;

export class KubectlError extends CannotLook {
  constructor(
    readonly kind: (typeof FAILURES)[number][0] | "other",
    what: string,
    readonly why: string,
    remedy: string,
  ) {
    super(`Cannot read ${what}: ${why}`, remedy);
  }
}

export class Kubectl {
  constructor(private readonly target: Target) {}

  get(what: string, ...args: string[]): Promise<string> {
    return this.run(what, ["get", `--request-timeout=${REQUEST_SECONDS}s`, ...args]);
  }

  async list<T>(what: string, ...args: string[]): Promise<T[]> {
    return (JSON.parse(await this.get(what, ...args, "--output=json")) as { items: T[] }).items;
  }

  /** `undefined` if it does not exist. */
  async find<T>(what: string, ...args: string[]): Promise<T | undefined> {
    const output = await this.get(what, ...args, "--ignore-not-found", "--output=json");
    return output.trim() === "" ? undefined : (JSON.parse(output) as T);
  }

  /** Of the chosen context, in base64, or "". The key stays with kubectl. */
  clientCertificate(): Promise<string> {
    const output = "--output=jsonpath={..client-certificate-data}";
    return this.run("the kubeconfig", ["config", "view", "--minify", "--flatten", output]);
  }

  private run(what: string, args: string[]): Promise<string> {
    const { kubeconfig, context } = this.target;
    const flags = Object.entries({ kubeconfig, context }).flatMap(([name, value]) =>
      value === undefined ? [] : [`--${name}=${value}`],
    );
    const options = { timeout: COMMAND_SECONDS * 1000, maxBuffer: 500_000_000 };
    return new Promise((resolve, reject) => {
      execFile("kubectl", [...args, ...flags], options, (error, stdout, stderr) => {
        if (error === null) return resolve(stdout);
        if (error.code === "ENOENT")
          return reject(new CannotLook("kubectl is not on PATH", 'Install it; k3s has one as "k3s kubectl"'));
        const text = error.killed ? "Timeout" : stderr;
        const [kind, , why, remedy] =
          FAILURES.find(([, pattern]) => pattern.test(text)) ??
          (["other", undefined, "kubectl failed", 'Run "kubectl get nodes" to see why'] as const);
        // Inside a pod, kubectl needs no kubeconfig to be refused by the API.
        const missing = kind === "forbidden" ? undefined : missingKubeconfig(kubeconfig);
        reject(missing ?? new KubectlError(kind, what, why, remedy));
        // Otherwise it would wait for a user name when the kubeconfig has no credentials.
      }).stdin?.end();
    });
  }
}
