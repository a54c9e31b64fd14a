#!/usr/bin/env node
import { Command, CommanderError } from "commander";
import { addClusterCommands } from "./commands/cluster";
import { addSpecCommands } from "./commands/spec";
import { addStackCommands } from "./commands/stack";
import { addStartCommands } from "./commands/start";
import { InputError } from "./input-error";

const BAD_INPUT = 2;

const program = new Command("pulumi-hetzner-k3s")
  .description("k3s clusters on Hetzner")
  .exitOverride()
  .showHelpAfterError();

// Each command loads its code only when it runs, which keeps the others and --help quick.
for (const add of [addStartCommands, addSpecCommands, addStackCommands, addClusterCommands]) add(program);

// A reader such as `head` may leave before a long plan ends.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
});

program.parseAsync().catch((error: unknown) => {
  if (error instanceof InputError) console.error(error.message);
  else if (!(error instanceof CommanderError)) throw error;
  process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : BAD_INPUT;
});
