import { stringify } from "yaml";
import type { Mapping } from "../../plan/base/values";

/** Pulumi reads YAML 1.1 and `plan` 1.2, so text is quoted wherever either would take it for something else. */
export function toYaml(value: Mapping): string {
  return stringify(value, { compat: "yaml-1.1", aliasDuplicateObjects: false, lineWidth: 0 });
}

/** The content of a `Pulumi.<stack>.yaml`. */
export function stackYaml(project: string, spec: Mapping): string {
  return toYaml({ config: { [`${project}:cluster`]: spec } });
}
