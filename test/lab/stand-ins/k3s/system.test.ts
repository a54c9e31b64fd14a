import { linkSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import os from "node:os";
import path from "node:path";
import { read, write } from "./system";

test("a file is never rewritten in place, where a stop would leave it empty", () => {
  const folder = mkdtempSync(path.join(os.tmpdir(), "hetzner-k3s-"));
  try {
    const [file, link] = ["file", "link"].map((name) => path.join(folder, name));
    linkSync(write(file, "old"), link);
    write(file, "new");
    expect([read(file), read(link), readdirSync(folder).sort()]).toEqual(["new", "old", ["file", "link"]]);
  } finally {
    rmSync(folder, { recursive: true });
  }
});
