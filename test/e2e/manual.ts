/** Runs the commands that pages of the manual print, as they stand there. */
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import MarkdownIt from "markdown-it";

const START = "npx pulumi-hetzner-k3s ";

/** The page's fenced blocks in one language. */
export function codeOn(page, language) {
  return new MarkdownIt()
    .parse(readFileSync(`docs/${page}.md`, "utf8"), {})
    .filter(({ type, info }) => type === "fence" && info === language)
    .map(({ content }) => content);
}

export function manual(context, ...pages) {
  const printed = pages.flatMap((page) => codeOn(page, "sh")).flatMap((block) => block.trim().split("\n"));
  const left = new Set(printed);

  function shell(stack, line, options = {}) {
    const npx = path.join(context.lab.folder, "bin/npx");
    const script = `#!/bin/sh\nshift\nexec node ${path.join(__dirname, "../../dist/cli/main.js")} "$@"\n`;
    // Writing it again would empty it under a command that is starting, which then exits with 0.
    if (!existsSync(npx)) writeFileSync(npx, script, { mode: 0o755 });
    // `script` gives it a terminal, on which `typed` is entered.
    const command =
      options.typed === undefined
        ? ["sh", "-c", line]
        : ["script", "--quiet", "--return", "--command", `stty rows 50 cols 200; ${line}`, "/dev/null"];
    const env = {
      PULUMI_NODEJS_TRANSPILE_ONLY: "true",
      PULUMI_SKIP_CONFIRMATIONS: "true",
      TERM: "xterm",
      ...options.env,
    };
    return context.lab.attempt("deployer", command, {
      cwd: stack.folder,
      input: options.typed,
      ...options,
      env,
    });
  }

  return {
    shell,
    /** `words` must be a whole command of those pages. */
    run(stack, words, options) {
      expect(printed).toContain(START + words);
      left.delete(START + words);
      return shell(stack, START + words, options);
    },
    notRun: () => [...left],
  };
}
