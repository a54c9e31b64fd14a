/** The commands that make a first spec. */
import type { Command } from "commander";

export function addStartCommands(program: Command): void {
  program.helpCommand(true);
}
