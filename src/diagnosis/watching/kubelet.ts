import { readProcess } from '../../host/process-table.ts';
import type { LogMark } from '../../init-systems/contract.ts';
import { errorFinding, type Finding } from '../../model/finding.ts';
import type { ServiceState } from '../../model/service.ts';
import { asWarning } from '../components/component-finding.ts';
import type { DiagnosisContext } from '../components/context.ts';
import {
  explainKubeletExit,
  explainRefusal,
  kubeletExits,
  READ_KUBELET_LOG,
  readKubeletLog,
  refusalsIn,
  type KubeletLog,
} from '../components/kubelet-log.ts';
import { recentTimeOf } from '../logs/entries.ts';
import type { Health } from './health.ts';

/** Reading the log may start a program, so it is rate-limited while the kubelet is running. */
const LOG_INTERVAL_MS = 1500;
/** A kubelet that cannot set up its cgroups or ports has ended by then. */
const STAYS_UP_MS = 1000;
const EXIT_LIMIT = 3;
/** A restart on a slow host passes through "stopped" too. */
const STOPPED_GRACE_MS = 10_000;
/** A kubelet is refused for some seconds while it waits for its certificate and its permissions. */
const REFUSAL_GRACE_MS = 8000;
const LASTING_REFUSAL = /is not allowed to|only its own Node|\bis invalid\b/;

/** Follows the kubelet through one run. While its process is running, a poll costs one read under /proc. */
export class KubeletWatcher {
  readonly #context: DiagnosisContext;
  readonly #mark: LogMark;
  #process?: { pid: number; sinceMs: number };
  #firstPollMs?: number;
  #lastAliveMs = 0;
  #exitCount = 0;
  #log?: { readMs: number; log: KubeletLog };

  constructor(context: DiagnosisContext, mark: LogMark) {
    this.#context = context;
    this.#mark = mark;
  }

  /** How long the current process has been seen running. */
  get upMs(): number {
    return this.#process ? this.#context.host.clock.elapsed() - this.#process.sinceMs : 0;
  }

  async log(maxAgeMs = LOG_INTERVAL_MS): Promise<KubeletLog> {
    const now = this.#context.host.clock.elapsed();
    if (!this.#log || now - this.#log.readMs >= maxAgeMs) {
      this.#log = { readMs: now, log: await readKubeletLog(this.#context, this.#mark) };
    }
    return this.#log.log;
  }

  async poll(runtimeIsHealthy: boolean): Promise<Health> {
    const { host, init } = this.#context;
    const now = host.clock.elapsed();
    const isFirst = this.#firstPollMs === undefined;
    this.#firstPollMs ??= now;
    if (this.#process && (await readProcess(host.files, this.#process.pid))) {
      this.#lastAliveMs = now;
      return this.#whileUp();
    }
    if (this.#process && runtimeIsHealthy) this.#exitCount++;
    const state = await init.state('kubelet');
    this.#process = state.pid === undefined ? undefined : { pid: state.pid, sinceMs: now };
    if (isFirst || this.#process) this.#lastAliveMs = now;
    // What the log holds at first may be from the process that this run has just replaced.
    if (isFirst) return { healthy: false, progress: 'the kubelet is starting' };
    return this.#whileDown(state, runtimeIsHealthy);
  }

  async #whileUp(): Promise<Health> {
    const healthy = this.upMs >= STAYS_UP_MS;
    return {
      healthy,
      progress: `the kubelet ${healthy ? 'is running' : 'is starting'}`,
      onTimeout: () => this.#lastExit(),
    };
  }

  async #lastExit(): Promise<Finding | undefined> {
    if (this.#exitCount < 2) return undefined;
    const log = await this.log(0);
    return explainKubeletExit(this.#context, log, kubeletExits(log, this.#process?.pid).at(-1), 'keeps exiting');
  }

  async #whileDown(state: ServiceState, runtimeIsHealthy: boolean): Promise<Health> {
    const context = this.#context;
    const log = await this.log(0);
    const exits = kubeletExits(log, state.pid);
    const last = exits.at(-1);
    const health = { healthy: false, progress: 'the kubelet is starting' };
    if (last?.final && last.kind === 'configuration') {
      return { ...health, failure: await explainKubeletExit(context, log, last) };
    }

    const downMs = context.host.clock.elapsed() - this.#lastAliveMs;
    const abandoned = ['stopped', 'absent'].includes(state.status) && downMs >= STOPPED_GRACE_MS;
    const alike = exits.filter((exit) => exit?.final && exit.kind !== 'transient').length;
    // A program that cannot even be started shows only in its supervisor's status.
    const neverStarts = state.status === 'exiting' && downMs >= STOPPED_GRACE_MS / 2;
    const repeated = Math.max(alike, last?.final ? 0 : this.#exitCount - 1) >= EXIT_LIMIT || neverStarts;
    if (repeated && runtimeIsHealthy && !(last?.final && last.kind === 'transient')) {
      return { ...health, failure: await explainKubeletExit(context, log, last, 'keeps exiting') };
    }
    if (last?.final) {
      const finding = await explainKubeletExit(context, log, last, 'has exited');
      return abandoned ? { ...health, failure: finding } : { ...health, reason: asWarning(finding) };
    }
    if (abandoned) return { ...health, failure: kubeletStopped(state) };
    return {
      ...health,
      onTimeout: async () => (await this.#lastExit()) ?? (state.pid ? undefined : kubeletStopped(state)),
    };
  }

  /** Whether the cluster rejects the kubelet's registration. Checked only by waits that involve no static pod. */
  async registration(): Promise<Pick<Health, 'failure' | 'reason'>> {
    if (this.upMs < REFUSAL_GRACE_MS / 2) return {};
    const context = this.#context;
    const log = await this.log();
    const now = context.host.clock.now();
    const refusals = refusalsIn(log).filter(({ pid }) => pid === undefined || pid === this.#process?.pid);
    const registered = log.entries.findLastIndex(({ message }) =>
      /^(Successfully registered node|Node was previously registered)/.test(message),
    );
    const last = refusals.findLast(({ message }) => message.includes('register')) ?? refusals.at(-1);
    if (!last || log.entries.indexOf(last) < registered) return {};
    const lasting = refusals.filter(
      ({ message, fields }) => message.includes('register') && LASTING_REFUSAL.test(fields.err ?? ''),
    );
    if (lasting.length >= EXIT_LIMIT && lasting.includes(last))
      return { failure: await explainRefusal(context, log, last) };
    // It tries again every 7 s at the longest.
    const isRecent = now - (recentTimeOf(last, now) ?? now) < REFUSAL_GRACE_MS;
    return isRecent && this.upMs >= REFUSAL_GRACE_MS
      ? { reason: asWarning(await explainRefusal(context, log, last)) }
      : {};
  }
}

export function kubeletStopped({ status }: ServiceState): Finding {
  const cause =
    status === 'absent' ? 'The kubelet has no service.' : 'The kubelet is not running, and is not being restarted.';
  return errorFinding('kubelet-stopped', cause, {
    remedies: [{ kind: 'enable-service', service: 'kubelet' }, READ_KUBELET_LOG],
  });
}
