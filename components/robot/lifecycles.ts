/** `pulumi-hetzner-k3s/lifecycles`. Stacks hold this path and these names in their state, so neither can change. */
import { hostLifecycle } from "../foreign/lifecycle";
import { firewallLifecycle } from "./firewall-lifecycle";
import { type LifecycleProvider, toProvider } from "./lifecycle";
import { machineLifecycle } from "./machine-lifecycle";
import { portLifecycle, vSwitchLifecycle } from "./vswitch-lifecycle";

export const RobotMachine: LifecycleProvider = toProvider(machineLifecycle);
export const RobotFirewall: LifecycleProvider = toProvider(firewallLifecycle);
export const ForeignMachine: LifecycleProvider = toProvider(hostLifecycle);
export const ForeignFirewall: LifecycleProvider = toProvider(firewallLifecycle);
export const RobotVSwitch: LifecycleProvider = toProvider(vSwitchLifecycle);
export const RobotVSwitchPort: LifecycleProvider = toProvider(portLifecycle);
