/** `pulumi-hetzner-k3s/lifecycles`. Stacks hold this path and these names in their state, so neither can change. */
import type * as pulumi from "@pulumi/pulumi";
import { hostLifecycle } from "../foreign/lifecycle";
import { firewallLifecycle } from "./firewall-lifecycle";
import { toProvider } from "./lifecycle";
import { machineLifecycle } from "./machine-lifecycle";
import { portLifecycle, vSwitchLifecycle } from "./vswitch-lifecycle";

export const RobotMachine: pulumi.dynamic.ResourceProvider = toProvider(machineLifecycle);
export const RobotFirewall: pulumi.dynamic.ResourceProvider = toProvider(firewallLifecycle);
export const ForeignMachine: pulumi.dynamic.ResourceProvider = toProvider(hostLifecycle);
export const ForeignFirewall: pulumi.dynamic.ResourceProvider = toProvider(firewallLifecycle);
export const RobotVSwitch: pulumi.dynamic.ResourceProvider = toProvider(vSwitchLifecycle);
export const RobotVSwitchPort: pulumi.dynamic.ResourceProvider = toProvider(portLifecycle);
