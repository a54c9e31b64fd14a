/** Firewalls, which apply to the servers that name them and to those that their label selectors match. */
import type { Collection, StartAction } from "./collection";
import { apiError, invalid, read } from "./errors";
import {
  find,
  type Firewall,
  isPublic,
  MOST_FIREWALLS,
  privateNetOnly,
  type Project,
  selects,
  type Server,
} from "./project";
import * as requests from "./requests";

function asResource({ id }: Server): object {
  return { type: "server", server: { id } };
}

function appliedTo(project: Project, { id, selectors }: Firewall): object[] {
  const servers = [...project.servers];
  return [
    ...servers.filter((server) => server.firewalls.includes(id)).map(asResource),
    ...selectors.map((selector) => ({
      type: "label_selector",
      label_selector: { selector },
      applied_to_resources: servers.filter((server) => selects(selector, server)).map(asResource),
    })),
  ];
}

function serverOf(project: Project, id: number): Server {
  if (![...project.servers].some((server) => server.id === id))
    throw apiError(404, "firewall_resource_not_found", `server ${id} not found`);
  return find(project.servers, id, "server");
}

/** Refuses a selector that the lab cannot read, and a firewall more than a server can have. */
function checkRoom(project: Project, resource: requests.FirewallResource, firewall?: Firewall): void {
  if (resource.type === "label_selector") selects(resource.label_selector.selector, {});
  const servers =
    resource.type === "server"
      ? [serverOf(project, resource.server.id)]
      : [...project.servers].filter((server) => selects(resource.label_selector.selector, server));
  if (resource.type === "server" && !servers.every(isPublic)) throw privateNetOnly();
  const others = (server: Server): Firewall[] =>
    project.firewallsOf(server).filter((one) => one !== firewall);
  if (servers.some((server) => others(server).length >= MOST_FIREWALLS))
    throw invalid(`more than ${MOST_FIREWALLS} firewalls`);
}

function apply(project: Project, firewall: Firewall, resource: requests.FirewallResource): void {
  const applied =
    resource.type === "server"
      ? serverOf(project, resource.server.id).firewalls.includes(firewall.id)
      : firewall.selectors.includes(resource.label_selector.selector);
  if (applied) throw apiError(422, "firewall_already_applied", "the firewall is applied to that already");
  if (resource.type === "server") serverOf(project, resource.server.id).firewalls.push(firewall.id);
  else firewall.selectors.push(resource.label_selector.selector);
}

function withdraw(project: Project, firewall: Firewall, resource: requests.FirewallResource): void {
  const notApplied = apiError(404, "firewall_resource_not_found", "the firewall is not applied to that");
  if (resource.type === "label_selector") {
    const { selector } = resource.label_selector;
    if (!firewall.selectors.includes(selector)) throw notApplied;
    firewall.selectors = firewall.selectors.filter((other) => other !== selector);
    return;
  }
  const server = serverOf(project, resource.server.id);
  if (!project.firewallsOf(server).includes(firewall)) throw notApplied;
  if (!server.firewalls.includes(firewall.id))
    throw apiError(422, "firewall_managed_by_label_selector", "a label selector applies the firewall");
  server.firewalls = server.firewalls.filter((id) => id !== firewall.id);
}

export function firewalls(project: Project, start: StartAction): Collection<Firewall> {
  const enforce = (command: string): object => ({ actions: [start(command, project.applyFirewalls())] });
  return {
    items: () => project.firewalls,
    describe: (firewall) => ({
      ...{ id: firewall.id, name: firewall.name, labels: firewall.labels, created: firewall.created },
      rules: firewall.rules.map((rule) => ({ ...rule, port: rule.port ?? null, destination_ips: [] })),
      applied_to: appliedTo(project, firewall),
    }),
    create(body): [Firewall, object] {
      const { apply_to: resources, ...fields } = read(requests.firewall, body);
      for (const resource of resources) checkRoom(project, resource);
      const firewall = project.add(project.firewalls, { ...fields, selectors: [] }, 50);
      for (const resource of resources) apply(project, firewall, resource);
      return [firewall, resources.length > 0 ? enforce("apply_firewall") : { actions: [] }];
    },
    remove(firewall): undefined {
      if (appliedTo(project, firewall).length > 0)
        throw apiError(422, "resource_in_use", "firewall is still in use");
      project.firewalls.delete(firewall);
    },
    act(firewall, action, body): object | undefined {
      switch (action) {
        case "set_rules":
          firewall.rules = read(requests.setRules, body).rules;
          return enforce("set_firewall_rules");
        case "apply_to_resources":
          for (const resource of read(requests.applyFirewall, body).apply_to) {
            checkRoom(project, resource, firewall);
            apply(project, firewall, resource);
          }
          return enforce("apply_firewall");
        case "remove_from_resources":
          for (const resource of read(requests.removeFirewall, body).remove_from)
            withdraw(project, firewall, resource);
          return enforce("remove_firewall");
        default:
          return undefined;
      }
    },
  };
}
