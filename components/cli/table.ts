import { getBorderCharacters, table } from "table";
import { printable } from "../doctor/format";

/** Rows as columns that are padded to one width, as kubectl prints them. */
export function formatTable(rows: readonly (readonly string[])[]): string {
  const text = table(
    rows.map((row) => row.map(printable)),
    {
      border: getBorderCharacters("void"),
      columnDefault: { paddingLeft: 0, paddingRight: 2 },
      drawHorizontalLine: () => false,
    },
  );
  return text.replace(/ +$/gm, "").trimEnd();
}
