import { setTimeout as sleep } from 'node:timers/promises';

export interface Patience {
  timeoutMs?: number;
  intervalMs?: number;
}

/** Tries until `attempt` neither throws nor returns false. Past the timeout, throws what it last threw. */
export async function eventually<T>(
  attempt: () => T | Promise<T>,
  { timeoutMs = 180_000, intervalMs = 500 }: Patience = {},
): Promise<Exclude<T, false>> {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    try {
      const value = await attempt();
      if (value !== false) return value as Exclude<T, false>;
      throw new Error(`Still false after ${timeoutMs / 1000} s: ${attempt.toString()}`);
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
    await sleep(intervalMs);
  }
}
