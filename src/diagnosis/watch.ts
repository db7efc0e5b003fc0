import { CriClient } from '../cri/client.ts';
import { CriError, DEADLINE_EXCEEDED } from '../cri/error.ts';
import type { Pending, Watch } from '../host/wait.ts';
import { argumentValue } from '../model/arguments.ts';
import type { NodeSettings } from '../model/config.ts';
import { caught, Failure } from '../model/failure.ts';
import type { Finding } from '../model/finding.ts';
import { STATIC_PODS, type StaticPodName } from '../model/paths.ts';
import { DEPENDENCIES, KUBELET_OPERATOR_FILES, type DiagnosisContext } from './components/context.ts';
import { explainRuntime } from './components/exit.ts';
import type { KubeletLog } from './components/kubelet-log.ts';
import { listSystemPods, type SystemPods } from './components/pods.ts';
import { problem, type Health } from './watching/health.ts';
import { watchKubelet } from './watching/kubelet.ts';
import { watchStaticPod } from './watching/static-pod.ts';

interface WatchOptions extends Pick<DiagnosisContext, 'host' | 'init' | 'origins'> {
  settings: Pick<NodeSettings, 'node' | 'patchesDirectory' | 'cluster'>;
}

export interface NodeWatch {
  /** Watches the runtime, the kubelet, these static pods and those that they depend on. */
  over(components: readonly StaticPodName[]): Watch;
  /** Whether a kubelet process has survived its startup. Throws a `Failure` if it cannot start. */
  kubeletIsUp(): Promise<boolean>;
  /** What the kubelet has logged since the watch began. */
  kubeletLog(this: void): Promise<KubeletLog>;
}

/** The result of one poll. */
interface NodeHealth {
  runtime: Health;
  kubelet: Health;
  pods: Map<StaticPodName, Health>;
}

/** Concurrent waits share a poll that is no older than this. */
const FRESH_MS = 300;
/** Longer than a restart of the runtime takes. */
const RUNTIME_GRACE_MS = 15_000;

/**
 * Call it before the kubelet is started or a manifest is replaced: only what happens from then on is evidence. Use
 * one for each attempt, since it remembers what it has seen.
 */
export async function startWatching(options: WatchOptions): Promise<NodeWatch> {
  const context = diagnosisContext(options);
  const { clock } = context.host;
  const kubeletWatcher = watchKubelet(context, await context.init.markLog('kubelet'));
  const podWatchers = STATIC_PODS.map((name) => [name, watchStaticPod(context, name, kubeletWatcher)] as const);
  const wanted = new Set<StaticPodName>();
  let systemPods: SystemPods | undefined;
  let runtimeGoneMs: number | undefined;
  let latest: Promise<NodeHealth> | undefined;
  /** Undefined while a poll is in progress. */
  let polledMs: number | undefined;

  async function pollRuntime(): Promise<Health> {
    const answer = await listSystemPods(context.cri, systemPods).catch(caught(CriError));
    if (!(answer instanceof CriError)) {
      systemPods = answer;
      runtimeGoneMs = undefined;
      return { healthy: true, progress: 'the runtime is running' };
    }
    const now = clock.elapsed();
    runtimeGoneMs = answer.status === DEADLINE_EXCEEDED ? undefined : (runtimeGoneMs ?? now);
    const isGone = now - (runtimeGoneMs ?? now) >= RUNTIME_GRACE_MS;
    const finding = await explainRuntime(context, answer);
    return { healthy: false, progress: 'the runtime is not responding', ...problem(finding, isGone) };
  }

  /** In dependency order. */
  async function pollAll(): Promise<NodeHealth> {
    const runtime = await pollRuntime();
    const kubelet = await kubeletWatcher.poll(runtime.healthy);
    const pods = new Map<StaticPodName, Health>();
    for (const [name, pollPod] of podWatchers) {
      if (!wanted.has(name) || !runtime.healthy || !systemPods) continue;
      // One with no manifest here, such as an external etcd, is taken to be healthy.
      const dependenciesAreHealthy = DEPENDENCIES[name].every((other) => pods.get(other)?.healthy ?? true);
      const health = await pollPod(systemPods, dependenciesAreHealthy).catch(caught(CriError));
      // The next poll shows whether the runtime is down.
      if (health instanceof CriError) pods.set(name, { healthy: false, progress: `${name} cannot be checked` });
      else if (health) pods.set(name, health);
    }
    return { runtime, kubelet, pods };
  }

  function poll(): Promise<NodeHealth> {
    if (latest && (polledMs === undefined || clock.elapsed() - polledMs < FRESH_MS)) return latest;
    polledMs = undefined;
    latest = pollAll().finally(() => (polledMs = clock.elapsed()));
    return latest;
  }

  return {
    over(components) {
      const names = STATIC_PODS.filter((name) =>
        components.some((component) => component === name || DEPENDENCIES[component].includes(name)),
      );
      const states = async (): Promise<Health[]> => {
        for (const name of names) wanted.add(name);
        const { runtime, kubelet, pods } = await poll();
        const registration = names.length === 0 && kubelet.healthy ? await kubeletWatcher.registration() : {};
        return [runtime, { ...kubelet, ...registration }, ...names.flatMap((name) => pods.get(name) ?? [])];
      };
      return { look: () => states().then(pendingOrThrow), explainTimeout: () => states().then(explainTimeout) };
    },
    kubeletLog: () => kubeletWatcher.readLog(),
    async kubeletIsUp() {
      const { runtime, kubelet } = await poll();
      pendingOrThrow([runtime, kubelet]);
      return kubelet.healthy;
    },
  };
}

/** The first component to fail is the cause. Failures of those after it are symptoms. */
function pendingOrThrow(states: Health[]): Pending {
  const failure = states.find((state) => state.failure)?.failure;
  if (failure) throw new Failure('failed', [failure]);
  const unhealthy = states.findIndex(({ healthy }) => !healthy);
  const shown = states.length > 2 && (unhealthy < 0 || unhealthy >= 2) ? states.slice(2) : [states.at(unhealthy)];
  return {
    progress: shown.map((state) => state?.progress).join(', '),
    reason: upToFirstUnhealthy(states).find(({ reason }) => reason)?.reason,
  };
}

async function explainTimeout(states: Health[]): Promise<Finding | undefined> {
  for (const { failure, reason, onTimeout } of upToFirstUnhealthy(states)) {
    const finding = failure ?? reason ?? (await onTimeout?.());
    if (finding) return finding;
  }
  return undefined;
}

function upToFirstUnhealthy(states: Health[]): Health[] {
  const unhealthy = states.findIndex(({ healthy }) => !healthy);
  return unhealthy < 0 ? states : states.slice(0, unhealthy + 1);
}

function diagnosisContext({ host, init, settings, origins }: WatchOptions): DiagnosisContext {
  const { node, patchesDirectory } = settings;
  return {
    host,
    init,
    origins,
    caPath: `${settings.cluster.certificatesDir}/ca.crt`,
    cri: new CriClient(host, node.criSocket),
    nodeName: (argumentValue(node.kubeletExtraArgs, 'hostname-override') ?? node.name).toLowerCase(),
    async settingsFiles(component) {
      const patches = patchesDirectory ? await host.files.list(patchesDirectory).catch(() => []) : [];
      return [
        ...(component === 'kubelet' ? KUBELET_OPERATOR_FILES : []),
        ...patches.filter((name) => name.startsWith(component)).map((name) => `${patchesDirectory}/${name}`),
      ];
    },
  };
}
