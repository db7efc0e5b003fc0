import { CriError, DEADLINE_EXCEEDED } from '../../cri/error.ts';
import type { LogMark } from '../../init-systems/contract.ts';
import { STATIC_PODS, type StaticPodName } from '../../model/paths.ts';
import { asWarning } from '../components/component-finding.ts';
import { DEPENDENCIES, type DiagnosisContext } from '../components/context.ts';
import { listSystemPods, type SystemPods } from '../components/pods.ts';
import { explainRuntime } from '../components/runtime.ts';
import type { Health } from './health.ts';
import { KubeletWatcher } from './kubelet.ts';
import { StaticPodWatcher } from './static-pod.ts';

/** The result of one poll. */
export interface NodeHealth {
  runtime: Health;
  kubelet: Health;
  pods: Map<StaticPodName, Health>;
}

/** Longer than a restart of the runtime takes. */
const RUNTIME_GRACE_MS = 15_000;

/** Polls the runtime, the kubelet and the static pods, in dependency order. */
export class HealthPoller {
  readonly kubelet: KubeletWatcher;
  readonly #context: DiagnosisContext;
  readonly #watchers: Map<StaticPodName, StaticPodWatcher>;
  #pods?: SystemPods;
  #runtimeGoneMs?: number;

  constructor(context: DiagnosisContext, mark: LogMark) {
    const since = context.host.clock.now();
    this.#context = context;
    this.kubelet = new KubeletWatcher(context, mark);
    this.#watchers = new Map(
      STATIC_PODS.map((name) => [name, new StaticPodWatcher(context, name, this.kubelet, since)]),
    );
  }

  async poll(wanted: ReadonlySet<StaticPodName>): Promise<NodeHealth> {
    const runtime = await this.#pollRuntime();
    const kubelet = await this.kubelet.poll(runtime.healthy);
    const pods = new Map<StaticPodName, Health>();
    for (const [name, watcher] of this.#watchers) {
      if (!wanted.has(name) || !runtime.healthy || !this.#pods) continue;
      // One with no manifest here, such as an external etcd, is taken to be healthy.
      const dependenciesAreHealthy = DEPENDENCIES[name].every((other) => pods.get(other)?.healthy ?? true);
      const health = await watcher.poll(this.#pods, dependenciesAreHealthy).catch((error: unknown) => {
        // The next poll shows whether the runtime is down.
        if (error instanceof CriError) return { healthy: false, progress: `${name} cannot be checked` };
        throw error;
      });
      if (health) pods.set(name, health);
    }
    return { runtime, kubelet, pods };
  }

  async #pollRuntime(): Promise<Health> {
    const { cri, host } = this.#context;
    try {
      this.#pods = await listSystemPods(cri, this.#pods);
      this.#runtimeGoneMs = undefined;
      return { healthy: true, progress: 'the runtime is running' };
    } catch (error) {
      if (!(error instanceof CriError)) throw error;
      const now = host.clock.elapsed();
      this.#runtimeGoneMs = error.status === DEADLINE_EXCEEDED ? undefined : (this.#runtimeGoneMs ?? now);
      const finding = await explainRuntime(this.#context, error);
      const health = { healthy: false, progress: 'the runtime is not responding' };
      const isGone = now - (this.#runtimeGoneMs ?? now) >= RUNTIME_GRACE_MS;
      return isGone ? { ...health, failure: finding } : { ...health, reason: asWarning(finding) };
    }
  }
}
