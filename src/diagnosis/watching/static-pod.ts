import type { Container } from '../../cri/types.ts';
import type { StaticPodName } from '../../model/paths.ts';
import { asWarning } from '../components/component-finding.ts';
import type { DiagnosisContext } from '../components/context.ts';
import { explainExit, readExit, type Exit } from '../components/exit.ts';
import { askProbe, readPodManifest, type Manifest, type ProbeAnswer } from '../components/manifest.ts';
import { containersOf, type StaticPodContainers, type SystemPods } from '../components/pods.ts';
import { explainStartError, startErrorsOf } from '../components/start-errors.ts';
import { explainAbsence, explainOtherDirectory, explainProbe, isRefusal } from '../components/unhealthy.ts';
import { recentTimeOf } from '../logs/entries.ts';
import type { Health } from './health.ts';
import type { KubeletWatcher } from './kubelet.ts';

/** The kubelet restarts a container at once the first time, and 10 s later the second. */
const EXIT_LIMIT = { configuration: 1, unknown: 2, stopped: 3, transient: Infinity };
/** The kubelet's own probes take longer than this to kill, and do it to slow hosts too. */
const STOPPED_EARLY_MS = 60_000;
const REFUSAL_LIMIT = 3;
/** A pod usually has a container by then, so a healthy start never pays for reading the kubelet's log. */
const START_GRACE_MS = 2000;
const FIRST_PROBE_MS = 1000;
const SLOW_MS = 30_000;

/** Follows one static pod through one run. */
export class StaticPodWatcher {
  readonly #context: DiagnosisContext;
  readonly #name: StaticPodName;
  readonly #kubelet: KubeletWatcher;
  readonly #sinceMs: number;
  #manifest?: Manifest;
  /** By container, since the kubelet soon removes all but the last one and its log. */
  readonly #exits = new Map<string, Exit & { ignored: boolean }>();
  #probe?: { containerId: string; answer: ProbeAnswer; refusals: number };

  constructor(context: DiagnosisContext, name: StaticPodName, kubelet: KubeletWatcher, sinceMs: number) {
    this.#context = context;
    this.#name = name;
    this.#kubelet = kubelet;
    this.#sinceMs = sinceMs;
  }

  /** Undefined while the pod has no manifest. */
  async poll(pods: SystemPods, dependenciesAreHealthy: boolean): Promise<Health | undefined> {
    const manifest = await readPodManifest(this.#context.host, this.#name, this.#manifest);
    if (manifest !== this.#manifest) this.#exits.clear();
    this.#manifest = manifest;
    if (!manifest) return undefined;

    const containers = containersOf(pods, this.#name, manifest);
    // The pod of a former manifest holds the ports until it has ended.
    const oldPodRuns = containers.former.some(({ state }) => state === 'running');
    await this.#recordExits(containers.current, oldPodRuns || !dependenciesAreHealthy);
    const main = containers.current.find(({ name }) => name === this.#name);
    const state =
      main?.state === 'running'
        ? await this.#whileRunning(main, manifest)
        : await this.#whileDown(containers, manifest, oldPodRuns);
    const exits = await this.#checkExits(state.healthy);
    return { ...state, failure: exits.failure ?? state.failure, reason: state.reason ?? exits.reason };
  }

  async #recordExits(containers: Container[], ignored: boolean): Promise<void> {
    const hasStarted = containers.some(({ name }) => name === this.#name);
    for (const { id, name, state, createdMs } of containers.toReversed()) {
      if (state !== 'exited' || createdMs < this.#sinceMs || this.#exits.has(id)) continue;
      if (name !== this.#name && hasStarted) continue;
      const exit = await readExit(this.#context, id);
      if (!exit || (name !== this.#name && exit.status.exitCode === 0)) continue;
      const livedLong = exit.kind === 'stopped' && exit.status.finishedMs - createdMs > STOPPED_EARLY_MS;
      this.#exits.set(id, { ...exit, ignored: (ignored || livedLong) && exit.kind !== 'configuration' });
    }
  }

  async #checkExits(healthy: boolean): Promise<Pick<Health, 'failure' | 'reason'>> {
    const exits = [...this.#exits.values()];
    const last = exits.at(-1);
    if (!last) return {};
    const times = exits.filter(({ kind, ignored }) => kind === last.kind && !ignored).length;
    const explain = (): ReturnType<typeof explainExit> => explainExit(this.#context, this.#name, last, exits.length);
    if (times >= EXIT_LIMIT[last.kind]) return { failure: await explain() };
    // Passing its probes between exits does not make it healthy.
    return healthy && exits.length < 2 ? {} : { reason: asWarning(await explain()) };
  }

  async #whileRunning(container: Container, { probeUrl: url }: Manifest): Promise<Health> {
    const { host } = this.#context;
    const name = this.#name;
    const known = this.#probe?.containerId === container.id ? this.#probe : undefined;
    if (url === undefined || known?.answer.ok) return { healthy: true, progress: `${name} is up` };
    const starting = { healthy: false, progress: `${name} is starting` };
    const ageMs = host.clock.now() - container.createdMs;
    if (ageMs >= 0 && ageMs < FIRST_PROBE_MS) return starting;

    const answer = await askProbe(host, url);
    const refusals = isRefusal(answer) ? (known?.refusals ?? 0) + 1 : 0;
    this.#probe = { containerId: container.id, answer, refusals };
    if (answer.ok) return { healthy: true, progress: `${name} is up` };
    const explain = (): ReturnType<typeof explainProbe> =>
      explainProbe(this.#context, name, container, { url, answer });
    if (refusals >= REFUSAL_LIMIT) return { ...starting, failure: await explain() };
    const isSlow = ageMs >= SLOW_MS && this.#exits.size === 0;
    return isSlow ? { ...starting, reason: asWarning(await explain()) } : { ...starting, onTimeout: explain };
  }

  async #whileDown(containers: StaticPodContainers, manifest: Manifest, oldPodRuns: boolean): Promise<Health> {
    const context = this.#context;
    const name = this.#name;
    const now = context.host.clock.now();
    const doing = oldPodRuns ? 'is being replaced' : this.#exits.size > 0 ? 'has exited' : 'is not running yet';
    const down = { healthy: false, progress: `${name} ${doing}` };
    const overdueMs = Math.min(this.#kubelet.upMs, now - manifest.modifiedMs);
    if (overdueMs < START_GRACE_MS) return down;

    const log = await this.#kubelet.log();
    const fromMs = Math.max(manifest.modifiedMs, containers.current[0]?.createdMs ?? 0) - 1;
    const errors = startErrorsOf(log.entries, name, context.nodeName).filter(
      ({ entry, podUid = '' }) =>
        (recentTimeOf(entry, now) ?? now) >= fromMs && !containers.formerUids.includes(podUid),
    );
    const last = errors.at(-1);
    if (last) {
      const finding = await explainStartError(context, name, last, log.source);
      const conclusive = errors.filter(({ id }) => id === last.id).length >= last.conclusiveAfter;
      return conclusive ? { ...down, failure: finding } : { ...down, reason: asWarning(finding) };
    }
    if (oldPodRuns || this.#exits.size > 0) return down;
    const unseen = containers.started ? undefined : await explainOtherDirectory(context, log);
    if (unseen) return { ...down, failure: unseen };
    const explain = async (): ReturnType<typeof explainAbsence> => {
      // An exit from before this run is still the reason while the kubelet waits out its back-off.
      const exit = containers.current[0] && (await readExit(context, containers.current[0].id));
      return exit ? explainExit(context, name, exit, exit.status.attempt + 1) : explainAbsence(context, name, log);
    };
    return overdueMs >= SLOW_MS ? { ...down, reason: asWarning(await explain()) } : { ...down, onTimeout: explain };
  }
}
