import type { Container } from '../../cri/types.ts';
import type { StaticPodName } from '../../model/paths.ts';
import { asWarning } from '../components/component-finding.ts';
import type { DiagnosisContext } from '../components/context.ts';
import { explainExit, readExit, type Exit } from '../components/exit.ts';
import { askProbe, readPodManifest, type Manifest, type ProbeAnswer } from '../components/manifest.ts';
import { containersOf, type StaticPodContainers, type SystemPods } from '../components/pods.ts';
import { explainStartError, startErrorsOf } from '../components/start-errors.ts';
import { explainAbsence, explainOtherDirectory, explainProbe, isRefusal } from '../components/unwell.ts';
import { recentTimeOf } from '../logs/entries.ts';
import type { KubeletWatcher } from './kubelet.ts';
import type { Verdict } from './verdict.ts';

/** The kubelet restarts a container at once the first time, and 10 s later the second. */
const EXITS_TO_CONVICT = { configuration: 1, unknown: 2, stopped: 3, passing: Infinity };
/** The kubelet's own probes take longer than this to kill, and do it to slow hosts too. */
const STOPPED_EARLY_MS = 60_000;
const REFUSALS_TO_CONVICT = 3;
/** A pod usually has a container by then, so a healthy start never pays for reading the kubelet's log. */
const START_PATIENCE_MS = 2000;
const FIRST_PROBE_MS = 1000;
const SLOW_MS = 30_000;

/** Follows one static pod through one run. */
export class StaticPodWatcher {
  readonly #scene: DiagnosisContext;
  readonly #name: StaticPodName;
  readonly #kubelet: KubeletWatcher;
  readonly #sinceMs: number;
  #manifest?: Manifest;
  /** By container, since the kubelet soon removes all but the last one and its log. */
  readonly #exits = new Map<string, Exit & { excused: boolean }>();
  #probe?: { containerId: string; answer: ProbeAnswer; refusals: number };

  constructor(scene: DiagnosisContext, name: StaticPodName, kubelet: KubeletWatcher, sinceMs: number) {
    this.#scene = scene;
    this.#name = name;
    this.#kubelet = kubelet;
    this.#sinceMs = sinceMs;
  }

  /** Undefined while the pod has no manifest. */
  async look(pods: SystemPods, dependenciesAreHealthy: boolean): Promise<Verdict | undefined> {
    const manifest = await readPodManifest(this.#scene.host, this.#name, this.#manifest);
    if (manifest !== this.#manifest) this.#exits.clear();
    this.#manifest = manifest;
    if (!manifest) return undefined;

    const containers = containersOf(pods, this.#name, manifest);
    // The pod of a former manifest holds the ports until it has ended.
    const crowded = containers.former.some(({ state }) => state === 'running');
    await this.#noteExits(containers.current, crowded || !dependenciesAreHealthy);
    const main = containers.current.find(({ name }) => name === this.#name);
    const state =
      main?.state === 'running'
        ? await this.#whileRunning(main, manifest)
        : await this.#whileDown(containers, manifest, crowded);
    const exits = await this.#judgeExits(state.healthy);
    return { ...state, failure: exits.failure ?? state.failure, reason: state.reason ?? exits.reason };
  }

  async #noteExits(containers: Container[], excused: boolean): Promise<void> {
    const hasStarted = containers.some(({ name }) => name === this.#name);
    for (const { id, name, state, createdMs } of containers.toReversed()) {
      if (state !== 'exited' || createdMs < this.#sinceMs || this.#exits.has(id)) continue;
      if (name !== this.#name && hasStarted) continue;
      const exit = await readExit(this.#scene, id);
      if (!exit || (name !== this.#name && exit.status.exitCode === 0)) continue;
      const livedLong = exit.nature === 'stopped' && exit.status.finishedMs - createdMs > STOPPED_EARLY_MS;
      this.#exits.set(id, { ...exit, excused: (excused || livedLong) && exit.nature !== 'configuration' });
    }
  }

  async #judgeExits(healthy: boolean): Promise<Pick<Verdict, 'failure' | 'reason'>> {
    const exits = [...this.#exits.values()];
    const last = exits.at(-1);
    if (!last) return {};
    const times = exits.filter(({ nature, excused }) => nature === last.nature && !excused).length;
    const explain = (): ReturnType<typeof explainExit> => explainExit(this.#scene, this.#name, last, exits.length);
    if (times >= EXITS_TO_CONVICT[last.nature]) return { failure: await explain() };
    // One that answers its probes between exits is no better for it.
    return healthy && exits.length < 2 ? {} : { reason: asWarning(await explain()) };
  }

  async #whileRunning(container: Container, { probeUrl: url }: Manifest): Promise<Verdict> {
    const { host } = this.#scene;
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
    const explain = (): ReturnType<typeof explainProbe> => explainProbe(this.#scene, name, container, { url, answer });
    if (refusals >= REFUSALS_TO_CONVICT) return { ...starting, failure: await explain() };
    const isSlow = ageMs >= SLOW_MS && this.#exits.size === 0;
    return isSlow ? { ...starting, reason: asWarning(await explain()) } : { ...starting, suspicion: explain };
  }

  async #whileDown(containers: StaticPodContainers, manifest: Manifest, crowded: boolean): Promise<Verdict> {
    const scene = this.#scene;
    const name = this.#name;
    const now = scene.host.clock.now();
    const doing = crowded ? 'is being replaced' : this.#exits.size > 0 ? 'has exited' : 'is not running yet';
    const down = { healthy: false, progress: `${name} ${doing}` };
    const overdueMs = Math.min(this.#kubelet.upMs, now - manifest.modifiedMs);
    if (overdueMs < START_PATIENCE_MS) return down;

    const log = await this.#kubelet.log();
    const fromMs = Math.max(manifest.modifiedMs, containers.current[0]?.createdMs ?? 0) - 1;
    const errors = startErrorsOf(log.entries, name, scene.nodeName).filter(
      ({ entry, podUid = '' }) =>
        (recentTimeOf(entry, now) ?? now) >= fromMs && !containers.formerUids.includes(podUid),
    );
    const last = errors.at(-1);
    if (last) {
      const finding = await explainStartError(scene, name, last, log.source);
      const conclusive = errors.filter(({ id }) => id === last.id).length >= last.conclusiveAfter;
      return conclusive ? { ...down, failure: finding } : { ...down, reason: asWarning(finding) };
    }
    if (crowded || this.#exits.size > 0) return down;
    const unseen = containers.started ? undefined : await explainOtherDirectory(scene, log);
    if (unseen) return { ...down, failure: unseen };
    const explain = async (): ReturnType<typeof explainAbsence> => {
      // An exit from before this run is still the reason while the kubelet sits out its back-off.
      const exit = containers.current[0] && (await readExit(scene, containers.current[0].id));
      return exit ? explainExit(scene, name, exit, exit.status.attempt + 1) : explainAbsence(scene, name, log);
    };
    return overdueMs >= SLOW_MS ? { ...down, reason: asWarning(await explain()) } : { ...down, suspicion: explain };
  }
}
