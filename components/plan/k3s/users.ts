/** Who gets which role: the users of `access.users`, and the groups of `api.oidc`. */
import { type Problem, quote } from "../base/problems";
import { sha256, sortedEntries } from "../base/values";
import type { Spec } from "../spec/schema";

export interface Grant {
  /** Of its bindings. A binding's role cannot change, so another role is another name. */
  binding: string;
  kind: "ServiceAccount" | "Group";
  subject: string;
  clusterRole: string;
  /** Absent for the whole cluster. */
  namespaces?: string[];
}

/** They travel in the text of one command. */
const MOST = { subjects: 100, namespaces: 500 };

export function planGrants({ access, api: { oidc } }: Spec): Grant[] {
  const grant = (
    kind: Grant["kind"],
    subject: string,
    { clusterRole, namespaces }: Pick<Grant, "clusterRole" | "namespaces">,
  ): Grant => {
    const digest = sha256(JSON.stringify([kind, subject, clusterRole])).slice(0, 10);
    const binding = `hetzner-k3s:${subject.replace(/[^\w:.-]/g, "-").slice(0, 63)}:${digest}`;
    return { binding, kind, subject, clusterRole, namespaces: namespaces && [...new Set(namespaces)].sort() };
  };
  return [
    ...sortedEntries(access.users).map(([name, user]) => grant("ServiceAccount", name, user)),
    ...sortedEntries(oidc?.groups ?? {}).map(([name, group]) =>
      grant("Group", `${oidc?.prefix}${name}`, group),
    ),
  ];
}

export function checkGrants(spec: Spec): Problem[] {
  const grants = planGrants(spec);
  const counts = {
    subjects: grants.length,
    namespaces: grants.flatMap(({ namespaces = [] }) => namespaces).length,
  };
  const misnamed = Object.keys(spec.access.users).filter(
    (name) =>
      !/^[a-z0-9]([a-z0-9-]{0,48}[a-z0-9])?$/.test(name) || ["admin", "default", "oidc"].includes(name),
  );
  const problems = misnamed.map((name) => ({
    path: ["access", "users", name],
    cause: `${quote(name)} cannot be a user's name`,
    remedy: 'Use up to 50 lower-case letters, digits and inner hyphens, and not "admin", "default" or "oidc"',
  }));
  if (counts.subjects <= MOST.subjects && counts.namespaces <= MOST.namespaces) return problems;
  return [
    ...problems,
    {
      path: ["access", "users"],
      cause: `with api.oidc.groups, there are ${counts.subjects} users and groups in ${counts.namespaces} namespaces, and the limits are ${MOST.subjects} and ${MOST.namespaces}`,
      remedy: "Put people into groups at an OIDC issuer, or create the RoleBindings yourself",
    },
  ];
}
