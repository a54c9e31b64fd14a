/** All that the doctor has read. The checks see nothing else. */
import type { CloudLoadBalancer, CloudNetwork, CloudServer } from "../cloud/api";
import type { AccountServer } from "../plan/nodes/robot";
import type {
  Container,
  EndpointSlice,
  KubeEvent,
  KubeNode,
  Lease,
  Pod,
  Service,
  Workload,
} from "./kubernetes";

export interface RobotServer extends Pick<AccountServer, "server_number" | "server_name" | "server_ip"> {
  /** Ends in "::", with no prefix length. */
  server_ipv6_net?: string | null;
}

export interface CcmSnapshot {
  workload: Workload;
  container: Container;
  /** A variable that is not set is absent; one that could not be read is `null`. No value is ever printed. */
  variables: Record<string, string | null>;
  /** Secrets, ConfigMaps and keys of them that the pod needs and that do not exist. */
  missing: string[];
  pods?: Pod[];
}

export interface NotChecked {
  what: string;
  why: string;
}

/** An optional part is absent if it could not be read. `ccm` is absent if there is none. */
export interface Snapshot {
  now: number;
  nodes: KubeNode[];
  services: Service[];
  ccm?: CcmSnapshot;
  events?: KubeEvent[];
  endpointSlices?: EndpointSlice[];
  /** Whether kube-proxy's ConfigMap chooses that mode. */
  ipvs?: boolean;
  /** These two only where this package autoscales or repairs. The failures are JSON, by the server's name. */
  joinLease?: Lease;
  joinFailures?: Record<string, string>;
  /** When the kubeconfig's client certificate expires. */
  certificateExpiry?: number;
  cloud?: { servers: CloudServer[]; networks: CloudNetwork[]; loadBalancers: CloudLoadBalancer[] };
  robot?: RobotServer[];
  notChecked: NotChecked[];
}
