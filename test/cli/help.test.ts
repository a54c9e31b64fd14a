import { Command } from "commander";
import { split } from "shlex";
import { addCommands } from "../../components/cli/commands/all";

function program() {
  const root = new Command("pulumi-hetzner-k3s").exitOverride();
  addCommands(root);
  return root;
}
const below = (command) => command.commands.flatMap((one) => [one, ...below(one)]);

function helpOf(command) {
  let text = "";
  command.configureOutput({ writeOut: (part) => (text += part) }).outputHelp();
  return text;
}

test.each(below(program()).map((command) => [command.name(), command]))(
  "the help of %s has examples, which it accepts",
  async (_, command) => {
    const examples = helpOf(command).match(/(?<=\$ pulumi-hetzner-k3s )[^>\n]*/g);
    expect(examples).not.toBeNull();
    for (const example of examples) {
      const [root, ran] = [program(), []];
      for (const one of below(root)) one.action(() => ran.push(one));
      await root.parseAsync(split(example), { from: "user" });
      expect(ran.flatMap((one) => [one.name(), one.parent.name()])).toContain(command.name());
    }
  },
);
