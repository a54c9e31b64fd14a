/** The embedded mirror, and k3s's registries.yaml. */
import { ENCRYPTED } from "../../plan/base/values";
import type { Conversion } from "./draft";
import { either, type Setting } from "./setting";

const BY_HAND = "Add it to registries.values, which is merged into registries.yaml";

function convertLogin({ draft }: Conversion, host: string, auth: Setting): void {
  if (!auth.given) return;
  for (const field of ["username", "password"]) {
    const path = ["registries", "credentials", host, field];
    draft.set(path, ENCRYPTED);
    draft.askFor(path, `the registry's ${field}`);
  }
  auth.secret("Set the username and the password in registries.credentials as secrets");
}

export function convertRegistries(conversion: Conversion): void {
  const { root, draft, legacy } = conversion;
  const mirror = either(root.at("addons", "embedded_registry_mirror"), root.at("embedded_registry_mirror"));
  const enabled = mirror.at("enabled");
  if (enabled.flag()) draft.map(enabled, ["registries", "embedded"], true);
  else if (enabled.given) enabled.unneeded("It is off by default");
  else if (!legacy)
    enabled.orDefault().unsupported("It is off, since any pod could use any image. See registries.embedded");

  const file = mirror.at("private_registry_config").unfold();
  for (const [host, entry] of file.at("mirrors").entries()) {
    const endpoints = entry.at("endpoint").texts();
    if (endpoints.length > 0) draft.map(entry.at("endpoint"), ["registries", "mirrors", host], endpoints);
    entry.at("rewrite").unsupported(BY_HAND);
  }
  for (const [host, entry] of file.at("configs").entries()) {
    convertLogin(conversion, host, entry.at("auth"));
    entry.at("tls").unsupported(`${BY_HAND}, and its files to k3s.files`);
  }
}
