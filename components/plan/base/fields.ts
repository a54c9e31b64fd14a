/** The kinds of value in a spec. Each accepts the ways in which people type it, and yields one clean form. */
import { isIPv4 } from "node:net";
import { z } from "zod";
import { quote } from "./problems";
import { readCidr } from "./cidrs";
import { type Deferrable, isDeferred, isMapping, type Mapping, toList } from "./values";

type Field<T> = z.ZodType<T>;

/** What a reader returns for a value that it does not accept. */
export class Rejection {
  constructor(
    readonly cause: string,
    readonly remedy: string,
  ) {}
}

/** A field made from a reader of plain, present values. */
export function field<T>(expected: string, read: (value: unknown) => T | Rejection | undefined): Field<T> {
  const attempt = (value: unknown): T | Rejection => {
    if (value === undefined) return new Rejection("this is required", `Give ${expected}`);
    if (isDeferred(value)) {
      const cause = "this is an Output or a promise, and a preview needs it to list the resources";
      return new Rejection(cause, "Give a plain value");
    }
    const shown = typeof value === "object" ? "this" : quote(value);
    return read(value) ?? new Rejection(`${shown} is not valid here`, `Give ${expected}`);
  };
  return z.unknown().transform((value, context) => {
    const result = attempt(value);
    if (!(result instanceof Rejection)) return result;
    context.addIssue({ code: "custom", message: result.cause, params: { remedy: result.remedy } });
    return z.NEVER;
  });
}

function scalarText(value: unknown): string | undefined {
  const scalar = ["string", "boolean"].includes(typeof value) || Number.isSafeInteger(value);
  return scalar ? String(value).trim() : undefined;
}

export function textField<T>(expected: string, read: (text: string) => T | Rejection | undefined): Field<T> {
  return field(expected, (value) => {
    if (typeof value === "number" && !Number.isInteger(value)) {
      return new Rejection(
        `${value} was read as a number, which drops digits (1.10 becomes 1.1)`,
        "Put it in quotes",
      );
    }
    const text = scalarText(value);
    return text === undefined ? undefined : read(text);
  });
}

export const text: Field<string> = textField("text", (value) => value);

/** One of Hetzner's names, which are lower case in its API and often upper case on its pages. */
export function lowerCase(expected: string, pattern: RegExp): Field<string> {
  return textField(expected, (value) =>
    pattern.test(value.toLowerCase()) ? value.toLowerCase() : undefined,
  );
}

export function integer(least: number, most: number): Field<number> {
  return field(`a whole number from ${least} to ${most}`, (value) => {
    const digits = scalarText(value) ?? "";
    return /^\d+$/.test(digits) && +digits >= least && +digits <= most ? +digits : undefined;
  });
}

export const boolean: Field<boolean> = textField("true or false", (value) => {
  if (/^(true|yes|on)$/i.test(value)) return true;
  return /^(false|no|off)$/i.test(value) ? false : undefined;
});

export function choice<const T extends string>(words: readonly T[]): Field<T> {
  return textField(words.map(quote).join(" or "), (value) =>
    words.find((word) => word.toLowerCase() === value.toLowerCase()),
  );
}

export const ipv4: Field<string> = textField("an IPv4 address", (value) =>
  isIPv4(value) ? value : undefined,
);

/** The ID of something that exists at Hetzner: its digits, or a value that is known later. */
export const reference: Field<Deferrable<string>> = z
  .custom<Deferrable<string>>((value) => isDeferred(value) || /^\d+$/.test(scalarText(value) ?? ""), {
    error: ({ input: value }) => `${quote(value)} is not an ID`,
    params: { remedy: "Give the number, or an Output of it" },
  })
  // Not a transform: zod would await a promise that one returns.
  .overwrite((value) => scalarText(value) ?? value);

export const cidr: Field<string> = textField("an IP address or a CIDR, such as 203.0.113.0/24", (value) => {
  const read = readCidr(value);
  if (read === undefined || read.exact) return read?.cidr;
  return new Rejection(
    `${quote(value)} could mean one address or its whole network`,
    `Write ${read.cidr} for the network, or leave out the prefix for the address`,
  );
});

export const ports: Field<string> = textField(
  'a port from 1 to 65535, or a range such as "80-90"',
  (value) => {
    const [, from, to = from] = /^(\d{1,5})(?: *- *(\d{1,5}))?$/.exec(value) ?? [];
    const [first, last] = [Number(from), Number(to)];
    if (!(1 <= first && first <= last && last <= 65_535)) return undefined;
    return first === last ? `${first}` : `${first}-${last}`;
  },
);

/** A URL that may be shown in previews and logs. */
export function url(...schemes: string[]): Field<string> {
  const expected = `a URL that starts with ${schemes.map((scheme) => `${scheme}://`).join(" or ")}`;
  // The text is left out of the message, since in a malformed URL a password may be anywhere.
  const refusal = new Rejection("this is not valid here", `Give ${expected}`);
  return textField(expected, (value) => {
    if (!URL.canParse(value)) return refusal;
    const parsed = new URL(value);
    if (parsed.username || parsed.password || parsed.search || parsed.hash) {
      return new Rejection("the URL has credentials, a query or a fragment", "Give only its host and path");
    }
    return schemes.includes(parsed.protocol.slice(0, -1)) ? parsed.href.replace(/(?<!\/)\/+$/, "") : refusal;
  });
}

export const publicKey: Field<string> = textField("an SSH public key", (value) => {
  const refusal = new Rejection(
    // The text is left out of the message, since it may be a private key.
    "this is not one OpenSSH public key",
    'Give the line in a .pub file, such as "ssh-ed25519 AAAA..."',
  );
  const [type = "", blob = ""] = value.split(/\s+/);
  if (/[\r\n]/.test(value)) return refusal;
  // sshpk does not know the keys of FIDO tokens.
  if (/^sk-[\w-]+@openssh\.com$/.test(type) && /^AAAA[A-Za-z0-9+/]+=*$/.test(blob)) return `${type} ${blob}`;
  try {
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- loading it takes a tenth of `plan`'s time
    (require("sshpk") as typeof import("sshpk")).parseKey(`${type} ${blob}`, "ssh");
    return `${type} ${blob}`;
  } catch {
    return refusal;
  }
});

/** Text that may be secret or known only later. It is checked only for its type, and never shown. */
export const input: Field<Deferrable<string>> = z.custom<Deferrable<string>>(
  (value) => (typeof value === "string" && value !== "") || isDeferred(value),
  {
    error: (issue) => (issue.input === undefined ? "this is required" : "this is empty, or not text"),
    params: { remedy: "Give a string, or an Output of one" },
  },
);

/** A list, or its only element. */
export function list<T>(element: Field<T>): Field<T[]> {
  return z.preprocess(toList, z.array(element));
}

const anyMapping = (value: unknown): Mapping | undefined => (isMapping(value) ? value : undefined);

/** Keys of the user's choice. */
export function map<T>(element: Field<T>): Field<Record<string, T>> {
  const mapping = field("a map of keys to values", (value) =>
    isMapping(value) && Object.hasOwn(value, "__proto__")
      ? new Rejection('"__proto__" cannot be a key', "Rename it")
      : anyMapping(value),
  );
  return mapping.pipe(z.record(z.string(), element));
}

/** Keys that are known. One that is written without a value counts as left out. */
export function section<Shape extends z.ZodRawShape>(shape: Shape): Field<z.output<z.ZodObject<Shape>>> {
  const keys = Object.keys(shape);
  const present = field(`a map with the keys ${keys.join(", ")}`, (value) => {
    const mapping = anyMapping(value ?? {});
    return mapping && Object.fromEntries(Object.entries(mapping).filter(([, item]) => item != null));
  });
  // The message of an "unrecognized_keys" issue is the list of known keys, from which parse.ts suggests one.
  const object: Field<z.output<z.ZodObject<Shape>>> = z.strictObject(shape, { error: keys.join(" ") });
  return (present as Field<unknown>).pipe(object);
}
