import { execFileSync } from "node:child_process";
import { parseAllDocuments } from "yaml";

/** A test that needs `helm`, and the real chart in the folder that a variable names. */
export function withChart(variable, title, values, check) {
  (process.env[variable] ? test : test.skip)(`${title} (only with ${variable})`, () => {
    const args = ["template", "it", process.env[variable], "--kube-version", "1.36.0", "--values", "-"];
    const text = execFileSync("helm", args, { input: JSON.stringify(values()), encoding: "utf8" });
    const objects = parseAllDocuments(text).map((document) => document.toJS());
    check((kind) => objects.filter((object) => object?.kind === kind));
  });
}
