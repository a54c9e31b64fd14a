import { parse } from "yaml";
import { oidcKubeconfig } from "../../../components/k3s/people";
import { planGrants } from "../../../components/plan/k3s/users";
import { checkKeyGeneration } from "../../../components/plan/live/names";
import { planCluster } from "../../../components/plan/plan";
import { previewBetween, reviewOf } from "../../review/previews";
import { CA } from "../../shell/world/keys";
import { problems, report, spec } from "../specs";

const OIDC = { issuer: "https://id.example.com/shop/", clientId: "kubernetes" };
const withOidc = (changes, more) => spec({ api: { oidc: { ...OIDC, ...changes } }, ...more });
const withUsers = (users) => spec({ access: { ...spec().access, users } });

describe("api.oidc", () => {
  test("becomes flags of the API server alone, with the issuer exactly as given", () => {
    const [server, worker] = report(withOidc()).nodes.map(({ k3sConfig }) => k3sConfig["kube-apiserver-arg"]);
    expect([server, worker]).toEqual([
      [
        ...[
          "oidc-issuer-url=https://id.example.com/shop/",
          "oidc-client-id=kubernetes",
          "oidc-username-claim=sub",
        ],
        ...["oidc-username-prefix=oidc:", "oidc-groups-claim=groups", "oidc-groups-prefix=oidc:"],
      ],
      undefined,
    ]);
  });

  test("takes a CA as it is saved on Windows, for the control planes and for kubelogin", () => {
    const plan = planCluster(
      withOidc({ certificateAuthority: `a note\r\n${CA.certificate.replaceAll("\n", "\r\n")}` }),
      "shop",
    );
    expect(Object.values(plan.files)).toEqual([
      { content: CA.certificate, mode: "644", role: "controlPlane" },
    ]);
    const admin =
      "{ contexts: [{ name: a, context: { cluster: a } }], users: [{ name: shop-admin, user: { client-key-data: hush } }] }";
    const text = oidcKubeconfig(admin, plan.spec.api.oidc);
    expect(parse(text).users[0].user.exec.args.at(-1)).toBe(
      `--certificate-authority-data=${btoa(CA.certificate)}`,
    );
    expect(text).not.toContain("hush");
  });

  test.each([
    [{ issuer: "http://id.example.com" }, "issuer: the API server takes only an https:// URL"],
    [{ issuer: "https://me:hush@id.example.com" }, "issuer: the API server takes only an https:// URL"],
    [{ issuer: "https://id.example.com/.well-known/openid-configuration" }, "Give https://id.example.com."],
    [{ clientId: "a,anonymous-auth=true" }, "clientId:"],
    [{ prefix: "" }, "prefix:"],
    [{ prefix: "system:" }, "prefix:"],
    [{ certificateAuthority: "hush" }, "this must contain only PEM certificates"],
    [{ certificateAuthority: CA.key + CA.certificate }, "this must contain only PEM certificates"],
  ])("refuses %j", (changes, message) => {
    const [found, ...others] = problems(withOidc(changes));
    expect([found, others]).toEqual([expect.stringContaining(message), []]);
    expect(found).not.toMatch(/hush|PRIVATE/);
  });

  test.each(["authentication-config=/etc/auth.yaml", "--oidc-client-id=other"])(
    "is refused beside %s",
    (flag) => {
      const k3s = { controlPlaneConfig: { "kube-apiserver-arg": [flag] } };
      expect(problems(withOidc({}, { k3s }))).toEqual([
        expect.stringContaining("api.oidc: this contradicts"),
      ]);
    },
  );
});

describe("grants", () => {
  test("groups get the prefix, and bindings names that Kubernetes takes and that differ", () => {
    const view = { clusterRole: "view" };
    const grants = planGrants(planCluster(withOidc({ groups: { "/a/b": view, "%a%b": view } }), "shop").spec);
    expect(grants.map(({ subject }) => subject).sort()).toEqual(["oidc:%a%b", "oidc:/a/b"]);
    expect(new Set(grants.map(({ binding }) => /^[^/%]+$/.exec(binding)[0])).size).toBe(2);
  });

  test.each([
    [{ Alice: { clusterRole: "view" } }, "cannot be a user's name"],
    [{ admin: { clusterRole: "view" } }, "cannot be a user's name"],
    [{ alice: {} }, "clusterRole: this is required"],
    [{ alice: { clusterRole: "view", namespaces: [] } }, "the list is empty. Name a namespace"],
    [
      Object.fromEntries(Array.from({ length: 101 }, (_, at) => [`u${at}`, { clusterRole: "view" }])),
      "the limits are 100 and 500",
    ],
  ])("case %# is refused", (users, message) => {
    expect(problems(withUsers(users))).toEqual([expect.stringContaining(message)]);
  });

  test("a review names who gets what, and says nothing of what is taken away", async () => {
    const access = (users) => ({ access: { ssh: ["192.0.2.1"], api: ["192.0.2.1"], users } });
    const before = access({
      alice: { clusterRole: "edit", namespaces: ["a"] },
      bob: { clusterRole: "view" },
    });
    const after = access({
      alice: { clusterRole: "edit", namespaces: ["a", "b"] },
      bob: { clusterRole: "view", namespaces: ["a"] },
      eve: { clusterRole: "admin" },
    });
    const { comment } = reviewOf(await previewBetween(before, after));
    expect(comment.match(/the user .*/g)).toEqual([
      expect.stringContaining("`alice` gets the role `edit` in `b`"),
      expect.stringContaining("`eve` gets the role `admin` in the whole cluster"),
    ]);
  });
});

describe("rotations", () => {
  test.each([
    [
      { maintenance: { wireGuardKeyGeneration: 1 }, network: { mode: "private" } },
      "this cluster has a private network",
    ],
    [
      {
        maintenance: { encryptionKeyGeneration: 1 },
        k3s: { controlPlaneConfig: { "secrets-encryption-provider": "secretbox" } },
      },
      "secretbox",
    ],
  ])("%j is refused", (changes, message) => {
    expect(problems(spec(changes))).toEqual([expect.stringContaining(message)]);
  });

  test.each([
    [["shop"], 4, true],
    [["shop"], 5, false],
    [["shop", "shop.1"], 0, true],
    [["shop.2"], 1, false],
    [[], 9, true],
  ])(
    "with the keys %j at Hetzner, generation %d of the SSH key can be reached: %s",
    (names, sshKeyGeneration, reached) => {
      const keys = names.map((name) => ({ name, labels: { "hetzner-k3s/cluster": "shop" } }));
      const plan = planCluster(spec({ maintenance: { sshKeyGeneration } }), "shop");
      expect(checkKeyGeneration(plan, keys).length === 0).toBe(reached);
    },
  );

  test("a review says which nodes restart for them", async () => {
    const { comment } = reviewOf(
      await previewBetween({}, { maintenance: { tokenGeneration: 1, encryptionKeyGeneration: 1 } }),
    );
    expect(comment).toMatch(/a new server token.*a new key for Secrets/);
  });
});
