import { autoscaler } from "./autoscaler";
import { ccm } from "./ccm";
import { cilium } from "./cilium";
import { csi } from "./csi";
import { traefik } from "./traefik";

/** By their keys in the spec. A new one goes last: the order reaches the inputs of a step on live clusters. */
export const ADD_ONS = { ccm, cilium, csi, traefik, autoscaler };

export type AddOnName = keyof typeof ADD_ONS;
type Schemas = { [Name in AddOnName]: (typeof ADD_ONS)[Name]["schema"] };

export const addOnSchemas = Object.fromEntries(
  Object.entries(ADD_ONS).map(([name, { schema }]) => [name, schema]),
) as Schemas;
