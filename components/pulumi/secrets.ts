/** Secrets as the engine hands them to a provider that accepts them. Whatever the provider returns unwrapped is stored in plain text. */
import * as pulumi from "@pulumi/pulumi";
import { isMapping, type Mapping, mapValues } from "../plan/base/values";

const { isRpcSecret, specialSecretSig, specialSigKey, unwrapRpcSecret } = pulumi.runtime;

function holdsSecret(value: unknown): boolean {
  if (isRpcSecret(value)) return true;
  return (Array.isArray(value) || isMapping(value)) && Object.values(value).some(holdsSecret);
}

function unwrap(value: unknown): unknown {
  if (isRpcSecret(value)) return unwrap(unwrapRpcSecret(value));
  if (Array.isArray(value)) return value.map(unwrap);
  return isMapping(value) ? unwrapSecrets(value) : value;
}

export function unwrapSecrets(properties: Mapping): Mapping {
  return mapValues(properties, unwrap);
}

/** Makes a secret of each of `properties` that holds one in `given`. */
export function wrapSecretsLike(given: Mapping, properties: Mapping): Mapping {
  return mapValues(properties, (value, key) =>
    holdsSecret(given[key]) ? { [specialSigKey]: specialSecretSig, value } : value,
  );
}
