import { isShallow, MOST_LEVELS } from "../review/depth";
import { InputError } from "./input-error";

/** `advice` is the sentence that says what to give instead. */
export function parseJsonFile(file: string, text: string, advice: string): unknown {
  const refusal = (cause: string): InputError => new InputError(`${file}: the file ${cause}. ${advice}`);
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch {
    // The parser's message quotes the file, which may hold secrets.
    if (text.trim() === "") throw refusal("is empty, as when Pulumi could not start");
    throw refusal(
      /^[ \t]*\/[/*]/m.test(text) ? "has a comment, which JSON does not allow" : "is not valid JSON",
    );
  }
  if (!isShallow(json)) throw refusal(`is nested more than ${MOST_LEVELS} levels deep`);
  return json;
}
