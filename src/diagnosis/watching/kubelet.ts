import { readProcess } from '../../host/process-table.ts';
import type { LogMark } from '../../init-systems/contract.ts';
import type { Finding } from '../../model/finding.ts';
import type { ServiceState } from '../../model/service.ts';
import type { DiagnosisContext } from '../components/context.ts';
import {
  explainKubeletExit,
  explainRefusal,
  kubeletExits,
  kubeletStopped,
  readKubeletLog,
  refusalsIn,
  type KubeletLog,
} from '../components/kubelet-log.ts';
import { recentTimeOf } from '../logs/entries.ts';
import { problem, type Health, type Problem } from './health.ts';

/** Reading the log may start a program, so it is rate-limited while the kubelet is running. */
const LOG_INTERVAL_MS = 1500;
/** A kubelet that cannot set up its cgroups or ports has exited by then. */
const STAYS_UP_MS = 1000;
const EXIT_LIMIT = 3;
/** A restart on a slow host passes through "stopped" too. */
const STOPPED_GRACE_MS = 10_000;
/** A kubelet is refused for some seconds while it waits for its certificate and its permissions. */
const REFUSAL_GRACE_MS = 8000;
const STARTING: Health = { healthy: false, progress: 'the kubelet is starting' };
const PERMANENT_REFUSAL = /is not allowed to|only its own Node|\bis invalid\b/;

export interface KubeletWatcher {
  /** How long the current process has been seen running. */
  upMs(): number;
  readLog(): Promise<KubeletLog>;
  poll(runtimeIsHealthy: boolean): Promise<Health>;
  registration(): Promise<Problem>;
}

/** Watches the kubelet during one run. While its process is running, a poll costs one read under /proc. */
export function watchKubelet(context: DiagnosisContext, mark: LogMark): KubeletWatcher {
  const { host, init } = context;
  const upMs = (): number => (running ? host.clock.elapsed() - running.sinceMs : 0);
  let running: { pid: number; sinceMs: number } | undefined;
  let hasPolled = false;
  let lastAliveMs = 0;
  let exitCount = 0;
  let lastRead: { readMs: number; log: KubeletLog } | undefined;

  async function readLog(maxAgeMs = LOG_INTERVAL_MS): Promise<KubeletLog> {
    const now = host.clock.elapsed();
    if (!lastRead || now - lastRead.readMs >= maxAgeMs) {
      lastRead = { readMs: now, log: await readKubeletLog(init, mark) };
    }
    return lastRead.log;
  }

  async function poll(runtimeIsHealthy: boolean): Promise<Health> {
    const now = host.clock.elapsed();
    const isFirst = !hasPolled;
    hasPolled = true;
    if (running && (await readProcess(host.files, running.pid))) {
      lastAliveMs = now;
      const healthy = upMs() >= STAYS_UP_MS;
      return { healthy, progress: `the kubelet ${healthy ? 'is running' : 'is starting'}`, onTimeout: lastExit };
    }
    if (running && runtimeIsHealthy) exitCount++;
    const state = await init.state('kubelet');
    running = state.pid === undefined ? undefined : { pid: state.pid, sinceMs: now };
    if (isFirst || running) lastAliveMs = now;
    // The first lines of the log may be from the process that this run has just replaced.
    if (isFirst) return STARTING;
    return whileDown(state, runtimeIsHealthy);
  }

  async function lastExit(): Promise<Finding | undefined> {
    if (exitCount < 2) return undefined;
    const log = await readLog(0);
    return explainKubeletExit(context, log, kubeletExits(log, running?.pid).at(-1), 'keeps exiting');
  }

  async function whileDown(state: ServiceState, runtimeIsHealthy: boolean): Promise<Health> {
    const log = await readLog(0);
    const exits = kubeletExits(log, state.pid);
    const last = exits.at(-1);
    if (last?.final && last.kind === 'configuration') {
      return { ...STARTING, failure: await explainKubeletExit(context, log, last) };
    }

    const downMs = host.clock.elapsed() - lastAliveMs;
    const staysStopped = ['stopped', 'absent'].includes(state.status) && downMs >= STOPPED_GRACE_MS;
    const alike = exits.filter((exit) => exit?.final && exit.kind !== 'transient').length;
    // A program that cannot even be started shows only in its supervisor's status.
    const neverStarts = state.status === 'exiting' && downMs >= STOPPED_GRACE_MS / 2;
    const repeated = Math.max(alike, last?.final ? 0 : exitCount - 1) >= EXIT_LIMIT || neverStarts;
    if (repeated && runtimeIsHealthy && !(last?.final && last.kind === 'transient')) {
      return { ...STARTING, failure: await explainKubeletExit(context, log, last, 'keeps exiting') };
    }
    if (last?.final) {
      const finding = await explainKubeletExit(context, log, last, 'has exited');
      return { ...STARTING, ...problem(finding, staysStopped) };
    }
    if (staysStopped) return { ...STARTING, failure: kubeletStopped(state) };
    return {
      ...STARTING,
      onTimeout: async () => (await lastExit()) ?? (state.pid ? undefined : kubeletStopped(state)),
    };
  }

  /** Whether the cluster rejects the kubelet's registration. Checked only by waits that involve no static pod. */
  async function registration(): Promise<Problem> {
    if (upMs() < REFUSAL_GRACE_MS / 2) return {};
    const log = await readLog();
    const now = host.clock.now();
    const refusals = refusalsIn(log).filter(({ pid }) => pid === undefined || pid === running?.pid);
    const registered = log.entries.findLastIndex(({ message }) =>
      /^(Successfully registered node|Node was previously registered)/.test(message),
    );
    const last = refusals.findLast(({ message }) => message.includes('register')) ?? refusals.at(-1);
    if (!last || log.entries.indexOf(last) < registered) return {};
    const permanent = refusals.filter(
      ({ message, fields }) => message.includes('register') && PERMANENT_REFUSAL.test(fields.err ?? ''),
    );
    const conclusive = permanent.length >= EXIT_LIMIT && permanent.includes(last);
    // It tries again every 7 s at the longest.
    const isRecent = now - (recentTimeOf(last, now) ?? now) < REFUSAL_GRACE_MS;
    if (!conclusive && !(isRecent && upMs() >= REFUSAL_GRACE_MS)) return {};
    return problem(await explainRefusal(context, log, last), conclusive);
  }

  return { upMs, readLog, poll, registration };
}
