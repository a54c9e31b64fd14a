import { readdirSync, readFileSync } from "node:fs";

const page = readFileSync("docs/troubleshooting.md", "utf8");
const sources = readdirSync("components", { recursive: true })
  .filter((file) => /\.(ts|sh)$/.test(file) && !file.includes("node_modules"))
  .map((file) => readFileSync(`components/${file}`, "utf8"));

const headings = page.match(/(?<=^### `).*(?=`$)/gm);
const conditions = page.match(/^\| It waited until[^]*?\n\n/m)[0].match(/(?<=^\| )[a-z].*?(?= +\|)/gm);

test.each([...headings, ...conditions])("the source has the message %j", (message) => {
  const pattern = new RegExp(
    message
      .split("…")
      .map((words) => words.replace(/[^\w ]/g, "\\$&"))
      .join(".*"),
  );
  expect(sources.filter((source) => pattern.test(source)).length).toBeGreaterThan(0);
});
