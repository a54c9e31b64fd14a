import { setTimeout as sleep } from "node:timers/promises";

/**
 * Returns the first value that `probe` gives. The pauses grow from one second to `longestPause`, since
 * Robot counts requests; `probe` says why it has none yet by calling `note`.
 */
export async function poll<T>(
  condition: string,
  seconds: number,
  probe: (note: (reason: string) => undefined) => Promise<T | undefined>,
  longestPause = 10,
): Promise<T> {
  const deadline = Date.now() + seconds * 1000;
  let reason = "";
  for (let pause = 1; ; pause = Math.min(longestPause, pause * 1.3)) {
    const value = await probe((text) => void (reason = `: ${text}`));
    if (value !== undefined) return value;
    if (Date.now() >= deadline)
      throw new Error(`gave up after ${seconds} s waiting until ${condition}${reason}`);
    await sleep(pause * 1000);
  }
}
