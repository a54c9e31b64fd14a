/** Leader election, by the rules of Kubernetes's Go client. */
import { setTimeout as sleep } from "node:timers/promises";
import { HttpError } from "../../http";
import type { Kube } from "../kube";
import type { Flags } from "./flags";

const NAME = "cluster-autoscaler";

interface LeaseRecord {
  holderIdentity?: string;
  leaseDurationSeconds?: number;
  acquireTime?: string;
  renewTime?: string;
  leaseTransitions?: number;
}

/** Clocks are not compared: a record lasts for its own duration from when this process first saw it. */
export class Observer {
  private last = { text: "", at: 0 };

  mayTake(record: LeaseRecord, identity: string, now: number): boolean {
    const text = JSON.stringify(record);
    if (text !== this.last.text) this.last = { text, at: now };
    if (!record.holderIdentity || record.holderIdentity === identity) return true;
    return now >= this.last.at + (record.leaseDurationSeconds ?? 0) * 1000;
  }
}

export class Election {
  private readonly observer = new Observer();

  constructor(
    private readonly kube: Kube,
    private readonly flags: Flags,
    private readonly identity: string,
  ) {}

  async win(): Promise<void> {
    while (!(await this.attempt()))
      await sleep(this.flags["leader-elect-retry-period"] * (1 + 1.2 * Math.random()));
  }

  /** Resolves once the Lease is lost. That takes the whole deadline, even if another holder is written there. */
  async hold(): Promise<void> {
    const period = this.flags["leader-elect-retry-period"];
    for (;;) {
      await sleep(period);
      const deadline = Date.now() + this.flags["leader-elect-renew-deadline"];
      const left = (): number => Math.max(0, deadline - Date.now());
      while (!(await Promise.race([this.attempt(), sleep(left(), false)]))) {
        await sleep(Math.min(period, left()));
        if (left() === 0) return;
      }
    }
  }

  private attempt(): Promise<boolean> {
    return this.write().catch((error: Error) => {
      console.error(`the Lease: ${error.message}`);
      return false;
    });
  }

  private async write(): Promise<boolean> {
    const leases = `/apis/coordination.k8s.io/v1/namespaces/${this.flags.namespace}/leases`;
    const lease = await this.kube
      .call<{ spec: LeaseRecord }>("GET", `${leases}/${NAME}`)
      .catch((error: unknown) => {
        if (error instanceof HttpError && error.status === 404) return undefined;
        throw error;
      });
    if (lease && !this.observer.mayTake(lease.spec, this.identity, Date.now())) return false;
    const renewTime = new Date().toISOString().replace("Z", "000Z");
    const mine = lease?.spec.holderIdentity === this.identity;
    const spec: LeaseRecord = {
      holderIdentity: this.identity,
      leaseDurationSeconds: Math.floor(this.flags["leader-elect-lease-duration"] / 1000),
      acquireTime: mine ? lease.spec.acquireTime : renewTime,
      renewTime,
      leaseTransitions: lease ? (lease.spec.leaseTransitions ?? 0) + (mine ? 0 : 1) : 0,
    };
    if (lease) await this.kube.call("PUT", `${leases}/${NAME}`, { ...lease, spec });
    else await this.kube.call("POST", leases, { metadata: { name: NAME }, spec });
    return true;
  }
}
