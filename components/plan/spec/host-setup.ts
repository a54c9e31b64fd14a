/** What a user has installed and set on hosts, besides k3s. */
import type { z } from "zod";
import * as f from "../base/fields";
import { type Path, type Problem, quote } from "../base/problems";

const sysctlValue = f.textField("a value on one line", (text) =>
  /^[^\p{Cc}]+$/u.test(text.replaceAll("\t", " ")) ? text : undefined,
);
const SYSCTL = /^[a-z]\w*(\.[\w/-]+)+$/;

const sysctls = f.map(sysctlValue).superRefine((given, context) => {
  for (const key of Object.keys(given).filter((name) => !SYSCTL.test(name))) {
    const params = { remedy: 'Write it with dots, as in "net.core.somaxconn"' };
    context.addIssue({ code: "custom", path: [key], message: "this is not the name of a sysctl", params });
  }
}) as z.ZodType<Record<string, string>>;

/** In GiB. */
export const swapSize = f.integer(1, 1024);

export const hostSetupFields = {
  // To apt, a name that ends in a hyphen means "remove it".
  packages: f
    .list(f.lowerCase("the name of a Debian package", /^[a-z0-9][a-z0-9+.-]*[a-z0-9+]$/))
    .default([]),
  sysctls: sysctls.default({}),
};

/** What k3s or the kubelet sets at each start. */
const SET_BY_K3S = new Map([
  ["net.ipv4.ip_forward", "1"],
  ["net.ipv4.conf.all.forwarding", "1"],
  ["net.bridge.bridge-nf-call-iptables", "1"],
  ["vm.overcommit_memory", "1"],
  ["vm.panic_on_oom", "0"],
  ["kernel.panic", "10"],
  ["kernel.panic_on_oops", "1"],
]);

export function checkSysctls(given: Record<string, string>, path: Path): Problem[] {
  return Object.entries(given)
    .filter(([key, value]) => (SET_BY_K3S.get(key) ?? value) !== value)
    .map(([key, value]) => ({
      path: [...path, key],
      cause: `${quote(value)} contradicts the ${quote(SET_BY_K3S.get(key))} that k3s needs`,
      remedy: "Remove it",
    }));
}
