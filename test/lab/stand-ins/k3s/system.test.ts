import { linkSync, readdirSync } from "node:fs";
import path from "node:path";
import { scratchFolder } from "../../../cli/run";
import { read, write } from "./system";

const scratch = scratchFolder();

test("a file is never rewritten in place, where a stop would leave it empty", () => {
  const file = scratch("file", "old");
  const folder = path.dirname(file);
  const link = path.join(folder, "link");
  linkSync(file, link);
  write(file, "new");
  expect([read(file), read(link), readdirSync(folder).sort()]).toEqual(["new", "old", ["file", "link"]]);
});
