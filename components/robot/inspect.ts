import { readHostFile } from "../host/bundle";
import { rootCommand } from "../host/command";
import { parseJson, readResult } from "../host/definition";
import { execute, type Target } from "../host/ssh";
import type { HostFacts } from "../plan/nodes/robot-host";
import { INSPECT } from "./steps";

export function readFacts(address: string, printed: string): HostFacts {
  const lines = printed.split("\n");
  const all = (name: string): string[] =>
    lines.filter((line) => line.startsWith(`${name} `)).map((line) => line.slice(name.length + 1));
  const facts = {
    machineId: all("machineId")[0],
    owner: all("owner")[0],
    k3s: all("k3s")[0],
    system: all("system")[0],
    architecture: all("architecture")[0],
    cmdline: all("cmdline")[0],
    routes: all("routes").flatMap(parseJson),
    ipv6: all("ipv6"),
    links: all("links").flatMap(parseJson),
    listening: all("listening"),
  };
  return readResult(INSPECT, address, JSON.stringify(facts));
}

export async function inspect(target: Target): Promise<HostFacts> {
  const command = rootCommand(target.user ?? "root", readHostFile(INSPECT.script), []);
  return readFacts(target.address, await execute(target, command));
}
