import { KNOWN_LOCATIONS } from "../../plan/base/locations";
import type { Answers } from "./options";

/** Five servers, which is as many as a new Hetzner account may have. */
export const DEFAULTS: Omit<Answers, "project" | "workerType" | "allowApi"> = {
  format: "typescript",
  stack: "prod",
  location: "fsn1",
  network: "mesh",
  controlPlaneType: "cpx22",
  controlPlanes: "3",
  workers: "2",
  k3sVersion: "v1.36.5+k3s1",
  allowSsh: "",
};

/** A small type with 4 GB of memory. Hetzner sells another generation in the USA. */
export function usualServerType(location: string): string | undefined {
  if (!KNOWN_LOCATIONS.includes(location)) return undefined;
  return ["ash", "hil"].includes(location) ? "cpx21" : DEFAULTS.controlPlaneType;
}
