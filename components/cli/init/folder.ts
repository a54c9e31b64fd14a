/** Writes a project whole or not at all, and never over a file. */
import { mkdirSync, readdirSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { quote } from "../../plan/base/problems";
import { InputError } from "../input-error";
import type { Files } from "./project-files";

/** What a new repository, an editor or a file manager leaves in a folder that counts as empty. */
const HARMLESS =
  /^(\.git|\.gitattributes|\.idea|\.vscode|\.DS_Store|Thumbs\.db|(README|LICEN[CS]E)(\.\w+)?)$/i;

function entriesOf(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ENOENT") return [];
    throw new InputError(`${quote(folder)} cannot be read as a folder (${code}). Give an empty or new one.`);
  }
}

export function requireEmpty(folder: string): void {
  const found = entriesOf(folder).filter((name) => !HARMLESS.test(name));
  if (found.length === 0) return;
  const shown = found.slice(0, 3).map(quote).join(", ") + (found.length > 3 ? " and more" : "");
  throw new InputError(
    `${quote(folder)} is not empty: it has ${shown}. Give an empty or new folder, as in \`init my-cluster\`.`,
  );
}

export function writeFiles(folder: string, files: Files): void {
  const undo: (() => void)[] = [];
  try {
    for (const [name, content] of Object.entries(files)) {
      const file = path.join(folder, name);
      const parent = path.dirname(file);
      if (mkdirSync(parent, { recursive: true })) undo.unshift(() => rmdirSync(parent));
      writeFileSync(file, "", { flag: "wx" });
      // Now the file is ours, also if the disk is too full for its content.
      undo.unshift(() => rmSync(file));
      writeFileSync(file, content);
    }
  } catch (error) {
    for (const step of undo) {
      try {
        step();
      } catch {
        // Someone else has put a file into that folder, and the first error is the one to report.
      }
    }
    throw new InputError(
      `The project cannot be written (${(error as Error).message}). Give an empty folder that you may write to.`,
    );
  }
}
