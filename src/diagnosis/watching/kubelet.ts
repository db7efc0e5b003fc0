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
import type { Verdict } from './verdict.ts';

/** Reading the log may start a program, so it is done this seldom while the kubelet lives. */
const LOG_INTERVAL_MS = 1500;
/** A kubelet that cannot set up its cgroups or ports has ended by then. */
const STAYS_UP_MS = 1000;
const EXITS_TO_CONVICT = 3;
/** A restart on a slow host passes through "stopped" too. */
const STOPPED_PATIENCE_MS = 10_000;
/** A kubelet is refused for some seconds while it waits for its certificate and its rights. */
const REFUSAL_PATIENCE_MS = 8000;
const LASTING_REFUSAL = /is not allowed to|only its own Node|\bis invalid\b/;

/** Follows the kubelet through one run. While its process lives, a look costs one read under /proc. */
export class KubeletWatcher {
  readonly #scene: DiagnosisContext;
  readonly #mark: LogMark;
  #process?: { pid: number; sinceMs: number };
  #firstLookMs?: number;
  #lastAliveMs = 0;
  #deaths = 0;
  #log?: { readMs: number; log: KubeletLog };

  constructor(scene: DiagnosisContext, mark: LogMark) {
    this.#scene = scene;
    this.#mark = mark;
  }

  /** How long the present process has been seen to live. */
  get upMs(): number {
    return this.#process ? this.#scene.host.clock.elapsed() - this.#process.sinceMs : 0;
  }

  async log(maxAgeMs = LOG_INTERVAL_MS): Promise<KubeletLog> {
    const now = this.#scene.host.clock.elapsed();
    if (!this.#log || now - this.#log.readMs >= maxAgeMs) {
      this.#log = { readMs: now, log: await readKubeletLog(this.#scene, this.#mark) };
    }
    return this.#log.log;
  }

  async look(runtimeIsHealthy: boolean): Promise<Verdict> {
    const { host, init } = this.#scene;
    const now = host.clock.elapsed();
    const isFirst = this.#firstLookMs === undefined;
    this.#firstLookMs ??= now;
    if (this.#process && (await readProcess(host.files, this.#process.pid))) {
      this.#lastAliveMs = now;
      return this.#whileUp();
    }
    if (this.#process && runtimeIsHealthy) this.#deaths++;
    const state = await init.state('kubelet');
    this.#process = state.pid === undefined ? undefined : { pid: state.pid, sinceMs: now };
    if (isFirst || this.#process) this.#lastAliveMs = now;
    // What the log holds at first may be from the process that this run has just replaced.
    if (isFirst) return { healthy: false, progress: 'the kubelet is starting' };
    return this.#whileDown(state, runtimeIsHealthy);
  }

  async #whileUp(): Promise<Verdict> {
    const healthy = this.upMs >= STAYS_UP_MS;
    return { healthy, progress: `the kubelet ${healthy ? 'runs' : 'is starting'}`, suspicion: () => this.#lastExit() };
  }

  async #lastExit(): Promise<Finding | undefined> {
    if (this.#deaths < 2) return undefined;
    const log = await this.log(0);
    return explainKubeletExit(this.#scene, log, kubeletExits(log, this.#process?.pid).at(-1), 'keeps exiting');
  }

  async #whileDown(state: ServiceState, runtimeIsHealthy: boolean): Promise<Verdict> {
    const scene = this.#scene;
    const log = await this.log(0);
    const exits = kubeletExits(log, state.pid);
    const last = exits.at(-1);
    const verdict = { healthy: false, progress: 'the kubelet is starting' };
    if (last?.final && last.nature === 'configuration') {
      return { ...verdict, failure: await explainKubeletExit(scene, log, last) };
    }

    const downMs = scene.host.clock.elapsed() - this.#lastAliveMs;
    const abandoned = ['stopped', 'absent'].includes(state.status) && downMs >= STOPPED_PATIENCE_MS;
    const alike = exits.filter((words) => words?.final && words.nature !== 'passing').length;
    // A program that cannot even be started leaves only its supervisor's word for it.
    const neverLives = state.status === 'exiting' && downMs >= STOPPED_PATIENCE_MS / 2;
    const repeated = Math.max(alike, last?.final ? 0 : this.#deaths - 1) >= EXITS_TO_CONVICT || neverLives;
    if (repeated && runtimeIsHealthy && !(last?.final && last.nature === 'passing')) {
      return { ...verdict, failure: await explainKubeletExit(scene, log, last, 'keeps exiting') };
    }
    if (last?.final) {
      const finding = await explainKubeletExit(scene, log, last, 'has exited');
      return abandoned ? { ...verdict, failure: finding } : { ...verdict, reason: asWarning(finding) };
    }
    if (abandoned) return { ...verdict, failure: kubeletStopped(state) };
    return {
      ...verdict,
      suspicion: async () => (await this.#lastExit()) ?? (state.pid ? undefined : kubeletStopped(state)),
    };
  }

  /** Whether the cluster turns the kubelet away. Its node is what is awaited once no pod is. */
  async registration(): Promise<Pick<Verdict, 'failure' | 'reason'>> {
    if (this.upMs < REFUSAL_PATIENCE_MS / 2) return {};
    const scene = this.#scene;
    const log = await this.log();
    const now = scene.host.clock.now();
    const refusals = refusalsIn(log).filter(({ pid }) => pid === undefined || pid === this.#process?.pid);
    const registered = log.entries.findLastIndex(({ message }) =>
      /^(Successfully registered node|Node was previously registered)/.test(message),
    );
    const last = refusals.findLast(({ message }) => message.includes('register')) ?? refusals.at(-1);
    if (!last || log.entries.indexOf(last) < registered) return {};
    const lasting = refusals.filter(
      ({ message, fields }) => message.includes('register') && LASTING_REFUSAL.test(fields.err ?? ''),
    );
    if (lasting.length >= EXITS_TO_CONVICT && lasting.includes(last))
      return { failure: await explainRefusal(scene, log, last) };
    // It tries again every 7 s at the longest.
    const isRecent = now - (recentTimeOf(last, now) ?? now) < REFUSAL_PATIENCE_MS;
    return isRecent && this.upMs >= REFUSAL_PATIENCE_MS
      ? { reason: asWarning(await explainRefusal(scene, log, last)) }
      : {};
  }
}

export function kubeletStopped({ status }: ServiceState): Finding {
  const cause =
    status === 'absent' ? 'The kubelet has no service.' : 'The kubelet is not running, and nothing starts it.';
  return errorFinding('kubelet-stopped', cause, {
    remedies: [{ kind: 'enable-service', service: 'kubelet' }, READ_KUBELET_LOG],
  });
}
