/** The commands that make a first spec. */
import { type Command, Option } from "commander";
import type { ConvertOptions } from "../convert/command";
import type { InitOptions } from "../init/options";
import { afterHelp } from "./help";

/** For a flag that may be repeated. */
function joined(value: string, earlier: string | undefined): string {
  return earlier === undefined ? value : `${earlier},${value}`;
}

export function addStartCommands(program: Command): void {
  program
    .command("init")
    .description("write a Pulumi project for a new cluster; overwrites nothing and installs nothing")
    .argument("[folder]", "an empty or new folder", ".")
    .addOption(
      new Option(
        "--format <format>",
        "a program, or a spec in the stack's configuration (default: typescript)",
      ).choices(["typescript", "config"] satisfies InitOptions["format"][]),
    )
    .option("--project <name>", "the Pulumi project's name (default: the folder's)")
    .option("--stack <name>", "the first stack's name (default: prod)")
    .option("--location <name>", "where the servers are (default: fsn1)")
    .addOption(
      new Option("--network <mode>", "a WireGuard mesh, or a Hetzner Network (default: mesh)").choices([
        "mesh",
        "private",
      ] satisfies InitOptions["network"][]),
    )
    .option(
      "--control-plane-type <type>",
      "the control planes' server type (default: cpx22, or cpx21 in the USA)",
    )
    .option("--control-planes <count>", "how many control planes (default: 3)")
    .option("--workers <count>", "how many workers (default: 2)")
    .option("--worker-type <type>", "the workers' server type (default: that of the control planes)")
    .option("--k3s-version <release>", "the k3s release (default: the one in this package's examples)")
    .option(
      "--allow-ssh <cidrs>",
      "the CIDRs that may reach SSH, separated by commas (default: everyone)",
      joined,
    )
    .option(
      "--allow-api <cidrs>",
      "the CIDRs that may reach the Kubernetes API (default: the same as SSH)",
      joined,
    )
    .option("--package <source>", "a tarball or git URL of this package (default: a copy, in vendor/)")
    .option("--yes", "ask nothing, and use the defaults")
    .option("--json", "ask nothing, and print the result as JSON")
    .addHelpText(
      "after",
      afterHelp(
        "On a terminal it asks for what the flags do not set. With HCLOUD_TOKEN, it accepts only server types that are\n" +
          "in stock, and shows their prices. It exits with 2 for bad input, and has then written nothing.",
        "init shop",
        "init shop --format config --location hel1 --workers 0 --allow-ssh 203.0.113.7 --yes",
      ),
    )
    .action(async (folder: string, options: InitOptions) =>
      (await import("../init/command.js")).initCommand(folder, options),
    );

  program
    .command("convert")
    .description("turn a configuration of hetzner-k3s into a spec; copies no secret")
    .argument("<file>", "the configuration, of any version of hetzner-k3s, or - for standard input")
    .option("--name <name>", "the new cluster's name (default: cluster_name, followed by -2)")
    .option("--project <name>", "print a Pulumi.<stack>.yaml for that project, instead of a bare spec")
    .addOption(
      new Option("--json", "print the spec, and what became of each key, as JSON").conflicts("project"),
    )
    .addHelpText(
      "after",
      afterHelp(
        "The spec goes to standard output, and what became of each key to standard error.\n" +
          "It exits with 0 if the spec can be planned, 1 if something is left to fix in it, and 2 for bad input.",
        "convert cluster_config.yaml > cluster.yaml",
        "convert cluster_config.yaml --project shop > shop/Pulumi.prod.yaml",
      ),
    )
    .action(async (file: string, options: ConvertOptions) =>
      (await import("../convert/command.js")).convertCommand(file, options),
    );
}
