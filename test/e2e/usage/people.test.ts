import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { CLIENTS } from "../../lab/addresses";
import { findOnPath } from "../../lab/machine/requirements";
import { eventually, run as runHere, stdoutOf } from "../../lab/run";
import { Stack } from "../../lab/stack";
import { describeInLab, failingUp, up } from "../harness";
import { manual } from "../manual";
import { namesIn, rootConfig } from "../root-stack";

const ISSUER = `https://${CLIENTS.stranger}:9443`;

describeInLab("access for people", (context) => {
  const { run, shell, notRun } = manual(context, "access");
  const alice = { clusterRole: "edit", namespaces: ["shop", "staging"] };
  let lab, stack, oidc, ca;
  const configure = (users, more) =>
    stack.configure(
      rootConfig({
        ccm: { enabled: false },
        api: { oidc },
        access: { ...rootConfig().cluster.access, users },
        ...more,
      }),
    );
  const kubectl = async (file, words) =>
    (await shell(stack, `kubectl --kubeconfig ${file} ${words}`)).output.trim();
  /** With the CA alone. */
  const call = async (route, token) => {
    const { nodes } = await stack.outputs();
    const bearer = token ? `--header 'Authorization: Bearer ${token}'` : "";
    return (
      await shell(
        stack,
        `curl -sk -o /dev/null -w '%{http_code}' ${bearer} https://${nodes[0].externalIps[0]}:6443${route}`,
      )
    ).stdout;
  };

  /** The authorization code flow with PKCE, as kubelogin goes through it. */
  async function idToken(client) {
    const verifier = "v".repeat(50);
    const shared = { client_id: client, redirect_uri: "http://localhost:8000" };
    const challenge = {
      code_challenge: createHash("sha256").update(verifier).digest("base64url"),
      code_challenge_method: "S256",
    };
    const query = new URLSearchParams({
      ...shared,
      ...challenge,
      response_type: "code",
      scope: "openid email groups",
    });
    const curl = async (...args) =>
      (await lab.attempt("deployer", ["curl", "-s", "--cacert", ca, ...args])).stdout;
    const end = await curl(
      "-L",
      "-b",
      "",
      "-o",
      "/dev/null",
      "-w",
      "%{url_effective}",
      `${ISSUER}/auth?${query}`,
    );
    const form = {
      ...shared,
      grant_type: "authorization_code",
      code_verifier: verifier,
      code: new URL(end).searchParams.get("code"),
    };
    return JSON.parse(await curl("--data", `${new URLSearchParams(form)}`, `${ISSUER}/token`)).id_token;
  }

  beforeAll(async () => {
    ({ lab } = context);
    const key = path.join(lab.folder, "issuer.key");
    ca = path.join(lab.folder, "issuer.crt");
    const subject = ["-subj", "/CN=issuer", "-addext", `subjectAltName=IP:${CLIENTS.stranger}`];
    await runHere([
      "openssl",
      "req",
      "-x509",
      "-newkey",
      "rsa:2048",
      "-nodes",
      "-keyout",
      key,
      "-out",
      ca,
      ...subject,
    ]);
    void lab.attempt("stranger", ["node", "--import", "tsx", "test/lab/issuer.ts", ISSUER, key, ca], {
      cwd: process.cwd(),
    });
    oidc = {
      issuer: ISSUER,
      clientId: "kubernetes",
      usernameClaim: "email",
      extraScopes: ["email", "groups"],
      certificateAuthority: readFileSync(ca, "utf8"),
      groups: { developers: { clusterRole: "view", namespaces: ["shop"] } },
    };
    stack = await Stack.create(lab, ".", "test", {});
    configure({ alice, bob: { clusterRole: "view" }, carol: { clusterRole: "view" } });
    await up(stack);
  });

  test("a user has their role in their namespaces, and nowhere else", async () => {
    expect((await run(stack, "kubeconfig --user alice --output alice.kubeconfig")).status).toBe(0);
    const { userKubeconfigs } = await stack.outputs();
    expect(readFileSync(path.join(stack.folder, "alice.kubeconfig"), "utf8")).toBe(userKubeconfigs.alice);
    for (const name of ["bob", "carol"]) writeFileSync(path.join(stack.folder, name), userKubeconfigs[name]);
    expect(await kubectl("alice.kubeconfig", "create configmap hers")).toBe("configmap/hers created");
    expect(await kubectl("alice.kubeconfig", "auth can-i get pods -n default")).toBe("no");
    expect(await kubectl("bob", "get configmap hers -n shop -o name")).toBe("configmap/hers");
    expect(await kubectl("bob", "auth can-i delete configmaps -n shop")).toBe("no");
    expect(JSON.stringify(await stack.state()) + stack.transcript).not.toContain(
      /token: (\S+)/.exec(userKubeconfigs.bob)[1],
    );
  });

  test("an ID token gives its groups' roles and no more, and nobody gets in without one", async () => {
    const token = await eventually("a token", () => idToken("kubernetes"));
    await eventually(
      "the API server to know the issuer",
      async () => (await call("/api/v1/namespaces/shop/pods", token)) === "200",
    );
    expect(await call("/api/v1/namespaces/kube-system/secrets", token)).toBe("403");
    expect(await call("/api/v1/namespaces/shop/pods", await idToken("another"))).toBe("401");
    expect(await call("/version")).toBe("401");
    expect((await run(stack, "kubeconfig --oidc --output team.kubeconfig")).status).toBe(0);
    expect(readFileSync(path.join(stack.folder, "team.kubeconfig"), "utf8")).toBe(
      (await stack.outputs()).oidcKubeconfig,
    );
  });

  (findOnPath("kubectl-oidc_login") ? test : test.skip)(
    "kubelogin, if it is on PATH, logs in with that kubeconfig",
    async () => {
      writeFileSync(
        path.join(lab.folder, "bin/xdg-open"),
        `#!/bin/sh\ncurl -sL -b '' --cacert ${ca} "$1" >/dev/null &\n`,
        { mode: 0o755 },
      );
      const whoami = await shell(
        stack,
        "timeout 60 kubectl --kubeconfig team.kubeconfig auth whoami -o json",
      );
      expect(JSON.parse(stdoutOf(whoami, "kubectl")).status.userInfo).toMatchObject({
        username: "oidc:alice@example.com",
        groups: ["oidc:developers", "oidc:system:masters", "system:authenticated"],
      });
    },
  );

  test("a removed user is out when the update ends, a new generation revokes a token, and the others keep theirs", async () => {
    configure({ bob: { clusterRole: "view", generation: 1 }, carol: { clusterRole: "edit" } });
    await up(stack);
    expect(await kubectl("alice.kubeconfig", "get configmap hers")).toMatch(
      /Forbidden|Unauthorized|must be logged in/,
    );
    for (const file of ["alice.kubeconfig", "bob"])
      await eventually(
        "the token to be refused",
        async () => /Unauthorized|must be logged in/.test(await kubectl(file, "get namespaces")),
        20,
      );
    writeFileSync(path.join(stack.folder, "bob"), (await stack.outputs()).userKubeconfigs.bob);
    expect([
      await kubectl("bob", "auth can-i get pods"),
      await kubectl("carol", "auth can-i create pods"),
    ]).toEqual(["yes", "yes"]);
  });

  test("a flag with which the API server exits is taken back by itself; and the last users go too", async () => {
    configure({}, { k3s: { controlPlaneConfig: { "kube-apiserver-arg": ["oidc-signing-algs=none"] } } });
    expect(await failingUp(stack)).toContain("It is back on its previous binary and config");
    expect(await stack.kubectl(["get", "nodes"])).toContain((await namesIn(lab, "main"))[0]);
    expect(await kubectl("carol", "get pods")).toMatch(/Forbidden|Unauthorized|must be logged in/);
    expect(notRun()).toEqual([]);
  });
});
