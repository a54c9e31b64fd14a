import { run } from "../run";

/** Runs commands of `ip`, at the lab's router or in a machine's namespace. */
export function ip(commands: string[], namespace?: string): Promise<string> {
  const enter = namespace === undefined ? [] : ["nsenter", `--net=${namespace}`];
  return run([...enter, "ip", "-batch", "-"], { input: commands.join("\n") });
}
