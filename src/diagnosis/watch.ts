import { CriClient } from '../cri/client.ts';
import type { Host } from '../host/host.ts';
import type { Pending, Watch } from '../host/wait.ts';
import type { InitSystem } from '../init-systems/contract.ts';
import { argumentValue } from '../model/arguments.ts';
import type { NodeSettings, Origin } from '../model/config.ts';
import { Failure } from '../model/failure.ts';
import type { Finding } from '../model/finding.ts';
import { STATIC_PODS, type StaticPodName } from '../model/paths.ts';
import { DEPENDENCIES, KUBELET_OPERATOR_FILES, type DiagnosisContext } from './components/context.ts';
import type { Health } from './watching/health.ts';
import { HealthPoller, type NodeHealth } from './watching/poller.ts';

export interface WatchOptions {
  host: Host;
  init: InitSystem;
  settings: Pick<NodeSettings, 'node' | 'patchesDirectory'>;
  origins: Origin[];
}

/** Concurrent waits share a poll that is no older than this. */
const FRESH_MS = 300;

/**
 * Call it before the kubelet is started or a manifest is replaced: only what happens from then on is evidence. Use
 * one for each attempt, since it remembers what it has seen.
 */
export async function startWatching(options: WatchOptions): Promise<NodeWatch> {
  return new NodeWatch(
    options.host,
    new HealthPoller(diagnosisContext(options), await options.init.markLog('kubelet')),
  );
}

export class NodeWatch {
  readonly #host: Host;
  readonly #poller: HealthPoller;
  readonly #wanted = new Set<StaticPodName>();
  #latest?: { result: Promise<NodeHealth>; endedMs?: number };

  constructor(host: Host, poller: HealthPoller) {
    this.#host = host;
    this.#poller = poller;
  }

  /** Watches the runtime, the kubelet, these static pods and those that they depend on. */
  over(components: readonly StaticPodName[]): Watch {
    const names = STATIC_PODS.filter((name) =>
      components.some((component) => component === name || DEPENDENCIES[component].includes(name)),
    );
    const states = async (): Promise<Health[]> => {
      for (const name of names) this.#wanted.add(name);
      const { runtime, kubelet, pods } = await this.#poll();
      const registration = names.length === 0 && kubelet.healthy ? await this.#poller.kubelet.registration() : {};
      return [runtime, { ...kubelet, ...registration }, ...names.flatMap((name) => pods.get(name) ?? [])];
    };
    return {
      look: async () => pendingOrThrow(await states()),
      explainTimeout: async () => explainTimeout(await states()),
    };
  }

  /** Whether a kubelet process has survived its startup. Throws a `Failure` if it cannot start. */
  async kubeletIsUp(): Promise<boolean> {
    const { runtime, kubelet } = await this.#poll();
    pendingOrThrow([runtime, kubelet]);
    return kubelet.healthy;
  }

  #poll(): Promise<NodeHealth> {
    const { clock } = this.#host;
    if (this.#latest && clock.elapsed() - (this.#latest.endedMs ?? Infinity) < FRESH_MS) return this.#latest.result;
    const latest: { result: Promise<NodeHealth>; endedMs?: number } = {
      result: this.#poller.poll(this.#wanted).finally(() => (latest.endedMs = clock.elapsed())),
    };
    this.#latest = latest;
    return latest.result;
  }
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
