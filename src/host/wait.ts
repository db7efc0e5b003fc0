import { describeDuration } from '../model/duration.ts';
import { failed, Failure } from '../model/failure.ts';
import type { Finding } from '../model/finding.ts';
import type { Context } from './context.ts';

/** Why a wait goes on. */
export interface Pending {
  /** How far it is, in a few words. */
  progress?: string;
  /** A cause that may yet heal. It is shown once it has lasted, and is the error if time runs out. */
  reason?: Finding;
}

/** Looks for evidence of failure while a wait goes on. */
export interface Watch {
  /** Throws a `Failure` on what cannot heal. */
  look(): Promise<Pending>;
  /** The best explanation there is once time has run out. */
  explainTimeout(): Promise<Finding | undefined>;
}

export interface Wait {
  /** Follows "waiting for". */
  what: string;
  timeoutMs: number;
  /** Throws a `Failure` on what cannot heal. */
  until(): Promise<boolean | Pending>;
  watch?: Watch;
  intervalMs?: number;
}

const POLL_MS = 50;
const WATCH_MS = 500;
/** A wait that lasts longer is on a slow host, or for a peer that is away. */
export const LONG_WAIT_MS = 20_000;
const LONGEST_PAUSE_MS = 3000;
/** Most reasons pass within moments, while a server starts. */
const REASON_PATIENCE_MS = 3000;

/** Waits for what earlier effects should bring about. A preview takes it as met. */
export function waitFor(context: Context, wait: Wait): Promise<void> {
  return context.host.settle(() => poll(context, wait));
}

/** Waits for what does not depend on this run's effects, and so goes on in a preview too. */
export async function poll(context: Context, wait: Wait): Promise<void> {
  const { clock } = context.host;
  const startedAt = clock.elapsed();
  const deadline = startedAt + wait.timeoutMs;
  const pause = (shortestMs: number): Promise<void> => clock.sleep(pauseAfter(clock.elapsed() - startedAt, shortestMs));
  const show = announcer(context, wait.what);
  let own: Pending = {};
  let watched: Pending = {};
  let over = false;

  const readiness = async (): Promise<void> => {
    while (!over) {
      const askedAt = clock.elapsed();
      const result = await wait.until();
      if (result === true || over) return;
      own = result === false ? {} : result;
      show({ progress: own.progress ?? watched.progress, reason: watched.reason ?? own.reason }, askedAt);
      if (clock.elapsed() >= deadline) throw await timedOut(wait, own, watched);
      await pause(wait.intervalMs ?? POLL_MS);
    }
  };
  const evidence = async (watch: Watch): Promise<void> => {
    for (await pause(WATCH_MS); !over; await pause(WATCH_MS)) watched = await watch.look();
  };

  try {
    await Promise.race([readiness(), ...(wait.watch ? [evidence(wait.watch)] : [])]);
  } finally {
    over = true;
  }
}

/** Tight while an answer is likely at any moment. Later on, asking would take the CPU from what is waited for. */
function pauseAfter(waitedMs: number, shortestMs: number): number {
  return waitedMs < LONG_WAIT_MS ? shortestMs : Math.max(shortestMs, Math.min(waitedMs / 40, LONGEST_PAUSE_MS));
}

function announcer(context: Context, what: string): (pending: Pending, since: number) => void {
  const firstSeen = new Map<string, number>();
  return ({ progress, reason }, since) => {
    context.progress(`waiting for ${what}${progress ? `: ${progress}` : ''}`);
    if (!reason) return;
    const now = context.host.clock.elapsed();
    if (!firstSeen.has(reason.id)) firstSeen.set(reason.id, since);
    if (now - (firstSeen.get(reason.id) ?? now) >= REASON_PATIENCE_MS) context.waiting(reason);
  };
}

async function timedOut(wait: Wait, own: Pending, watched: Pending): Promise<Failure> {
  const reason = (await wait.watch?.explainTimeout()) ?? watched.reason ?? own.reason;
  if (reason) return new Failure('failed', [{ ...reason, severity: 'error' }]);
  const progress = own.progress ?? watched.progress;
  const cause = `Gave up waiting for ${wait.what} after ${describeDuration(wait.timeoutMs)}${progress ? `: ${progress}` : ''}.`;
  return failed('wait-timeout', cause, { remedies: [{ kind: 'inspect', argv: ['nodeboot', 'doctor'] }] });
}
