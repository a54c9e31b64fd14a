/** A dynamic resource's inputs or state, without the key in which the SDK stores the provider's code. */
export function withoutProviderCode(values: object): object {
  return { ...values, __provider: undefined };
}

export function hasProviderCode(values: object): boolean {
  return "__provider" in values;
}
