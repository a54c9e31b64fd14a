import type { Command } from "commander";
import { addClusterCommands } from "./cluster";
import { addNodeCommands } from "./nodes";
import { addSnapshotCommands } from "./snapshots";
import { addSpecCommands } from "./spec";
import { addStackCommands } from "./stack";
import { addStartCommands } from "./start";

const IN_ORDER = [
  addStartCommands,
  addSpecCommands,
  addStackCommands,
  addNodeCommands,
  addSnapshotCommands,
  addClusterCommands,
];

/** Each loads its code only when it runs, which keeps the others and --help quick. */
export function addCommands(program: Command): void {
  for (const add of IN_ORDER) add(program);
}
