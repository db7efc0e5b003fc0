import { describeDuration } from '../model/duration.ts';
import { failed, Failure } from '../model/failure.ts';
import type { Finding } from '../model/finding.ts';
import { inspect } from '../model/remedy.ts';
import type { Context } from './context.ts';

/** Why a wait continues. */
export interface Pending {
  /** How far it is, in a few words. */
  progress?: string;
  /** A cause that may be temporary. It is shown if it persists, and becomes the error on a timeout. */
  reason?: Finding;
}

/** Looks for evidence of failure during a wait. */
export interface Watch {
  /** Throws a `Failure` if waiting cannot help. */
  look(): Promise<Pending>;
  /** The most likely cause of a timeout. */
  explainTimeout(): Promise<Finding | undefined>;
}

export interface Wait {
  /** Follows "waiting for". */
  what: string;
  timeoutMs: number;
  /** Throws a `Failure` if waiting cannot help. */
  until(): Promise<boolean | Pending>;
  watch?: Watch;
  intervalMs?: number;
}

const POLL_MS = 50;
const WATCH_MS = 500;
/** A wait that lasts longer is on a slow host, or for a peer that is down. */
export const LONG_WAIT_MS = 20_000;
const LONGEST_PAUSE_MS = 3000;
/** Most reasons disappear quickly, while a server starts. */
const REASON_DELAY_MS = 3000;

/** Waits for the result of this run's earlier changes. A preview skips it. */
export function waitFor(context: Context, wait: Wait): Promise<void> {
  return context.host.settle(() => poll(context, wait));
}

/** Waits for something that does not depend on this run's changes, so a preview waits too. */
export async function poll(context: Context, wait: Wait): Promise<void> {
  const { clock } = context.host;
  const startedAt = clock.elapsed();
  const deadline = startedAt + wait.timeoutMs;
  const pause = (shortestMs: number): Promise<void> => clock.sleep(pauseAfter(clock.elapsed() - startedAt, shortestMs));
  const show = progressReporter(context, wait.what);
  let own: Pending = {};
  let watched: Pending = {};
  let isDone = false;

  const pollCondition = async (): Promise<void> => {
    while (!isDone) {
      const askedAt = clock.elapsed();
      const result = await wait.until();
      if (result === true || isDone) return;
      own = result === false ? {} : result;
      show({ progress: own.progress ?? watched.progress, reason: watched.reason ?? own.reason }, askedAt);
      if (clock.elapsed() >= deadline) throw await timedOut(wait, own, watched);
      await pause(wait.intervalMs ?? POLL_MS);
    }
  };
  const pollWatch = async (watch: Watch): Promise<void> => {
    for (await pause(WATCH_MS); !isDone; await pause(WATCH_MS)) watched = await watch.look();
  };

  try {
    await Promise.race([pollCondition(), ...(wait.watch ? [pollWatch(wait.watch)] : [])]);
  } finally {
    isDone = true;
  }
}

/** Like `poll`, where running out of time is no failure. Returns whether the condition came to hold. */
export async function pollAtMost(context: Context, wait: Wait): Promise<boolean> {
  const { clock } = context.host;
  const deadline = clock.elapsed() + wait.timeoutMs;
  let holds = false;
  const until = async (): Promise<boolean | Pending> => {
    const result = await wait.until();
    holds = result === true;
    return clock.elapsed() >= deadline || result;
  };
  await poll(context, { ...wait, timeoutMs: Infinity, until });
  return holds;
}

/** Polls often at first, then backs off so as not to take CPU from the component that is starting. */
function pauseAfter(waitedMs: number, shortestMs: number): number {
  return waitedMs < LONG_WAIT_MS ? shortestMs : Math.max(shortestMs, Math.min(waitedMs / 40, LONGEST_PAUSE_MS));
}

function progressReporter(context: Context, what: string): (pending: Pending, since: number) => void {
  const firstSeen = new Map<string, number>();
  return ({ progress, reason }, since) => {
    context.progress(`waiting for ${what}${progress ? `: ${progress}` : ''}`);
    if (!reason) return;
    const now = context.host.clock.elapsed();
    if (!firstSeen.has(reason.id)) firstSeen.set(reason.id, since);
    if (now - (firstSeen.get(reason.id) ?? now) >= REASON_DELAY_MS) context.waiting(reason);
  };
}

async function timedOut(wait: Wait, own: Pending, watched: Pending): Promise<Failure> {
  const reason = (await wait.watch?.explainTimeout()) ?? watched.reason ?? own.reason;
  if (reason) return new Failure('failed', [{ ...reason, severity: 'error' }]);
  const progress = own.progress ?? watched.progress;
  const cause = `Timed out waiting for ${wait.what} after ${describeDuration(wait.timeoutMs)}${progress ? `: ${progress}` : ''}.`;
  return failed('wait-timeout', cause, { remedies: [inspect('nodeboot', 'doctor')] });
}
