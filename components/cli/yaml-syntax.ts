/** What is wrong with a text as YAML or JSON. No message quotes the text, which may hold secrets. */
import { CST, type Document, isScalar, Lexer, visit, type YAMLError } from "yaml";
import { LIMITS } from "./aliases";

export interface SyntaxFault {
  offset: number;
  cause: string;
  /** Absent where there is no more to say than to correct it. */
  remedy?: string;
}

const MARKERS: readonly string[] = [CST.DOCUMENT, CST.FLOW_END, CST.SCALAR];

/** YAML takes these for text, so they would end up in a key or a value, or fail somewhere after. */
export function jsonComments(text: string): SyntaxFault[] {
  if (!/^\s*(\/[/*]|\{\s*["/])/.test(text)) return [];
  const faults: SyntaxFault[] = [];
  let [offset, plain] = [0, false];
  for (const token of new Lexer().lex(text)) {
    const at = plain ? token.search(/(?<!:)\/\/|(?<!\S)\/\*/) : -1;
    if (at >= 0)
      faults.push({ offset: offset + at, cause: "JSON has no comments", remedy: "Remove this one" });
    plain = token === CST.SCALAR;
    if (!MARKERS.includes(token)) offset += token.length;
  }
  return faults;
}

function causeOf({ code, message }: YAMLError): string {
  if (code === "MULTIPLE_DOCS") return "The file holds more than one document";
  if (code === "RESOURCE_EXHAUSTION") return `Values are nested more than ${LIMITS.levels} levels deep`;
  if (code === "TAG_RESOLVE_FAILED")
    return "This tag is unknown, or a string that starts with ! is not in quotes";
  if (code === "BAD_DQ_ESCAPE") return "A string in double quotes has an invalid escape sequence";
  if (code === "BAD_DIRECTIVE") return "This directive is unknown or malformed";
  // The others quote the file after a colon or in quotes.
  return message.split(/(?<=\w): | "/)[0] ?? "";
}

export function parserFaults({ errors, warnings }: Document): SyntaxFault[] {
  return [...errors, ...warnings].map((error) => ({ offset: error.pos[0], cause: causeOf(error) }));
}

/** The library's own check compares each key with all before it. */
export function repeatedKeys(document: Document): SyntaxFault[] {
  const offsets = new Set<number>();
  visit(document, {
    Map(_, { items }) {
      const seen = new Set<unknown>();
      for (const key of items.map((pair) => pair.key).filter(isScalar)) {
        if (seen.has(key.value)) offsets.add(key.range?.[0] ?? 0);
        seen.add(key.value);
      }
    },
  });
  return [...offsets].map((offset) => ({ offset, cause: "Map keys must be unique" }));
}
