import { CriError, DEADLINE_EXCEEDED } from '../../cri/error.ts';
import type { LogMark } from '../../init-systems/contract.ts';
import { STATIC_PODS, type StaticPodName } from '../../model/paths.ts';
import { asWarning } from '../components/component-finding.ts';
import { DEPENDENCIES, type DiagnosisContext } from '../components/context.ts';
import { listSystemPods, type SystemPods } from '../components/pods.ts';
import { explainRuntime } from '../components/runtime.ts';
import { KubeletWatcher } from './kubelet.ts';
import { StaticPodWatcher } from './static-pod.ts';
import type { Verdict } from './verdict.ts';

/** One look at runtime, kubelet and static pods. */
export interface Sight {
  runtime: Verdict;
  kubelet: Verdict;
  pods: Map<StaticPodName, Verdict>;
}

/** Longer than a restart of the runtime takes. */
const RUNTIME_PATIENCE_MS = 15_000;

/** Looks at each link in the order in which they depend on each other, and tells each how those before it are. */
export class Chain {
  readonly kubelet: KubeletWatcher;
  readonly #scene: DiagnosisContext;
  readonly #watchers: Map<StaticPodName, StaticPodWatcher>;
  #pods?: SystemPods;
  #runtimeGoneMs?: number;

  constructor(scene: DiagnosisContext, mark: LogMark) {
    const since = scene.host.clock.now();
    this.#scene = scene;
    this.kubelet = new KubeletWatcher(scene, mark);
    this.#watchers = new Map(STATIC_PODS.map((name) => [name, new StaticPodWatcher(scene, name, this.kubelet, since)]));
  }

  async look(wanted: ReadonlySet<StaticPodName>): Promise<Sight> {
    const runtime = await this.#lookAtRuntime();
    const kubelet = await this.kubelet.look(runtime.healthy);
    const pods = new Map<StaticPodName, Verdict>();
    for (const [name, watcher] of this.#watchers) {
      if (!wanted.has(name) || !runtime.healthy || !this.#pods) continue;
      // One with no manifest here, such as an external etcd, is taken to be healthy.
      const dependenciesAreHealthy = DEPENDENCIES[name].every((other) => pods.get(other)?.healthy ?? true);
      const verdict = await watcher.look(this.#pods, dependenciesAreHealthy).catch((error: unknown) => {
        // The next look will tell whether the runtime has gone.
        if (error instanceof CriError) return { healthy: false, progress: `${name} cannot be seen` };
        throw error;
      });
      if (verdict) pods.set(name, verdict);
    }
    return { runtime, kubelet, pods };
  }

  async #lookAtRuntime(): Promise<Verdict> {
    const { cri, host } = this.#scene;
    try {
      this.#pods = await listSystemPods(cri, this.#pods);
      this.#runtimeGoneMs = undefined;
      return { healthy: true, progress: 'the runtime answers' };
    } catch (error) {
      if (!(error instanceof CriError)) throw error;
      const now = host.clock.elapsed();
      this.#runtimeGoneMs = error.status === DEADLINE_EXCEEDED ? undefined : (this.#runtimeGoneMs ?? now);
      const finding = await explainRuntime(this.#scene, error);
      const verdict = { healthy: false, progress: 'the runtime does not answer' };
      const isGone = now - (this.#runtimeGoneMs ?? now) >= RUNTIME_PATIENCE_MS;
      return isGone ? { ...verdict, failure: finding } : { ...verdict, reason: asWarning(finding) };
    }
  }
}
