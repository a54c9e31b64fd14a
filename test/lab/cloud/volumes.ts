/** Volumes. Each is a sparse file, which an attachment gives to the server as a block device. */
import type { Collection, StartAction } from "./collection";
import { apiError, invalid, read } from "./errors";
import { find, type Project, type Server, type Volume } from "./project";
import * as requests from "./requests";
import { describeLocation } from "./shapes";

export function volumes(project: Project, start: StartAction): Collection<Volume> {
  const serverOf = (volume: Volume): Server | undefined =>
    [...project.servers].find(({ id }) => id === volume.server);

  function attach(volume: Volume, body: unknown): Promise<void> {
    const server = find(project.servers, read(requests.assignment, body).server, "server");
    if (serverOf(volume)) throw apiError(422, "volume_already_attached", "the volume is attached already");
    if (server.location !== volume.location) throw invalid("the volume is in another location");
    volume.server = server.id;
    return server.host.attachVolume(volume);
  }

  function detach(volume: Volume): Promise<void> {
    const server = serverOf(volume);
    volume.server = undefined;
    return server?.host.detachVolume(volume.id) ?? Promise.resolve();
  }

  function resize(volume: Volume, body: unknown): Promise<void> {
    const { size } = read(requests.resize, body);
    if (size <= volume.size) throw invalid("a volume can only grow");
    volume.size = size;
    return serverOf(volume)?.host.resizeVolume(volume) ?? Promise.resolve();
  }

  return {
    items: () => project.volumes,
    describe(volume): object {
      const server = serverOf(volume)?.id ?? null;
      return {
        ...{ ...volume, protection: { delete: false }, status: "available", format: null },
        location: describeLocation(volume.location),
        linux_device: `/dev/disk/by-id/scsi-0HC_Volume_${volume.id}`,
        // Hetzner removes `server` in October 2027.
        server,
        assignee: server && { type: "server", id: server },
      };
    },
    create: (body) => [
      project.createVolume(body),
      { action: start("create_volume", Promise.resolve()), next_actions: [] },
    ],
    remove(volume): undefined {
      if (serverOf(volume)) throw apiError(423, "locked", "the volume is attached");
      project.volumes.delete(volume);
    },
    act(volume, action, body): object | undefined {
      const work = new Map(Object.entries({ attach, detach, resize })).get(action);
      return work && { action: start(`${action}_volume`, work(volume, body)) };
    },
  };
}
