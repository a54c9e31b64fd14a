/** Creates many servers in waves, each as large as the project's rate limit allows. The provider would fail on that limit. */
import { setTimeout as sleep } from "node:timers/promises";

/** Six to create and read one, and its polls. What a wave does not use is there for the next. */
const CALLS_PER_SERVER = 25;
/** For the cloud controller manager, the autoscaler, and the rest of the update. */
const RESERVE = 600;
const SMALLEST_WAVE = 10;
const PAUSE_SECONDS = 15;

/** Up to so many servers are neither paced, nor held up by polls that grow rarer. */
export const FEW_SERVERS = 30;

export interface Pace {
  /** How many calls the limit has left, if the API says so. */
  remaining(): Promise<number | undefined>;
  say(message: string): void;
  pause?(seconds: number): Promise<unknown>;
}

export class Waves {
  #last: Promise<void> = Promise.resolve();
  #running: Promise<unknown>[] = [];
  #free = 0;
  #started = 0;

  constructor(
    private readonly total: number,
    private readonly pace: Pace,
  ) {}

  /** Resolves when a server may be created. `created` is then asked for its end. */
  turn(created: () => Promise<unknown>): Promise<void> {
    return (this.#last = this.#last.then(async () => {
      if (this.#free === 0) this.#free = await this.#nextWave();
      this.#free--;
      this.#started++;
      this.#running.push(
        created().then(
          () => true,
          () => false,
        ),
      );
    }));
  }

  async #nextWave(): Promise<number> {
    // After a failure Pulumi creates nothing more, and waits for this program to end.
    if ((await Promise.all(this.#running.splice(0))).includes(false)) return Infinity;
    const needed = RESERVE + CALLS_PER_SERVER * Math.min(SMALLEST_WAVE, this.total - this.#started);
    for (;;) {
      const remaining = (await this.pace.remaining()) ?? Infinity;
      if (remaining >= needed) return Math.floor((remaining - RESERVE) / CALLS_PER_SERVER);
      this.pace.say(
        `${this.#started} of ${this.total} new workers are created. Waiting about ${needed - remaining} s ` +
          "for Hetzner's rate limit, which refills by one call a second; it does not give up",
      );
      await (this.pace.pause?.(PAUSE_SECONDS) ?? sleep(PAUSE_SECONDS * 1000));
    }
  }
}
