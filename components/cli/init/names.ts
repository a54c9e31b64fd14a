/** Pulumi's rules for the names of projects and stacks. Each check returns what is wrong, if anything is. */
import { quote } from "../../plan/base/problems";

const NAME = /^[A-Za-z0-9][\w.-]{0,99}$/;
/** A project's name is the prefix of its configuration, and these are taken. */
const NAMESPACES = ["pulumi", "hcloud", "kubernetes", "command", "random"];

export function stackNameFault(name: string): string | undefined {
  if (NAME.test(name)) return undefined;
  return `${quote(name)} is not a valid name. Use up to 100 letters, digits, "-", "_" and ".", with a letter or digit first.`;
}

export function projectNameFault(name: string): string | undefined {
  if (!NAMESPACES.includes(name.toLowerCase())) return stackNameFault(name);
  return `${quote(name)} is the prefix of Pulumi's or a provider's own configuration. Choose another name.`;
}

/** Lower-case letters, digits and inner hyphens. */
export function slug(text: string): string {
  return text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/\p{M}/gu, "")
    .replace(/[^a-z0-9]+/g, "-")
    .replace(/^-|-$/g, "");
}
