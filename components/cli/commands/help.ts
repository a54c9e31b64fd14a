/** What follows a command's options in its help. Each example is the command's arguments. */
export function afterHelp(notes: string, ...examples: string[]): string {
  const lines = examples.map((example) => `  $ pulumi-hetzner-k3s ${example}`);
  return ["", notes, "", "Examples:", ...lines].join("\n");
}
