import type { AddOnName } from "../plan/addons/list";
import { ccm } from "./ccm";
import { cilium } from "./cilium";
import { csi } from "./csi";
import type { Installer } from "./installer";
import { traefik } from "./traefik";

/** In the order of installation. Each waits for those before it. The autoscaler comes later, when its servers can join. */
export const INSTALLERS: Record<Exclude<AddOnName, "autoscaler">, Installer> = { cilium, ccm, csi, traefik };
