#!/usr/bin/env node
import { Command, CommanderError } from "commander";
import { addCommands } from "./commands/all";
import { InputError } from "./input-error";

const BAD_INPUT = 2;

const program = new Command("pulumi-hetzner-k3s")
  .description("k3s clusters on Hetzner")
  .exitOverride()
  .showHelpAfterError();

addCommands(program);

// A reader such as `head` may leave before a long plan ends.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
});

program.parseAsync().catch((error: unknown) => {
  if (error instanceof InputError) console.error(error.message);
  else if (!(error instanceof CommanderError)) throw error;
  process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : BAD_INPUT;
});
