/** How a Cluster's autoscaled pools and repair take part in the steps of its K3sWorkers. It is no part of the interface. */
import type * as pulumi from "@pulumi/pulumi";
import type { SettingsOf } from "../host/definition";
import type { Step } from "../host/step";
import type { ClusterSettings, ROLLING_UPDATE } from "./steps";

export interface Rolled {
  /** Of the K3sWorkers. */
  name: string;
  parent: pulumi.Resource;
  step: Step<typeof ROLLING_UPDATE>;
  settings: SettingsOf<typeof ROLLING_UPDATE>;
  /** Those that the stack has. */
  nodes: Record<string, true>;
}

export interface Autoscaling {
  update: ClusterSettings["update"];
  /** The node groups that are wanted. The nodes of any other are retired. */
  groups: string[];
  /** Returns the last of those that come between the rolling update and the retiring. */
  createSteps(rolled: Rolled): pulumi.Resource & { result(): pulumi.Output<{ nonce: string }> };
}
