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
import { Chain, type Sight } from './watching/chain.ts';
import type { Verdict } from './watching/verdict.ts';

export interface WatchOptions {
  host: Host;
  init: InitSystem;
  settings: Pick<NodeSettings, 'node' | 'patchesDirectory'>;
  origins: Origin[];
}

/** Waits that run side by side share a look that is no older than this. */
const FRESH_MS = 300;

/**
 * Call it before the kubelet is started or a manifest is replaced: only what happens from then on is evidence. Use
 * one for each attempt, since it remembers what it has seen.
 */
export async function startWatching(options: WatchOptions): Promise<NodeWatch> {
  return new NodeWatch(options.host, new Chain(diagnosisContext(options), await options.init.markLog('kubelet')));
}

export class NodeWatch {
  readonly #host: Host;
  readonly #chain: Chain;
  readonly #wanted = new Set<StaticPodName>();
  #latest?: { sight: Promise<Sight>; endedMs?: number };

  constructor(host: Host, chain: Chain) {
    this.#host = host;
    this.#chain = chain;
  }

  /** Watches the runtime, the kubelet, these static pods and those that they depend on. */
  over(components: readonly StaticPodName[]): Watch {
    const names = STATIC_PODS.filter((name) =>
      components.some((component) => component === name || DEPENDENCIES[component].includes(name)),
    );
    const links = async (): Promise<Verdict[]> => {
      for (const name of names) this.#wanted.add(name);
      const { runtime, kubelet, pods } = await this.#look();
      const registration = names.length === 0 && kubelet.healthy ? await this.#chain.kubelet.registration() : {};
      return [runtime, { ...kubelet, ...registration }, ...names.flatMap((name) => pods.get(name) ?? [])];
    };
    return {
      look: async () => pendingOrThrow(await links()),
      explainTimeout: async () => explainTimeout(await links()),
    };
  }

  /** Whether one process of the kubelet has outlived the errors of its start. Throws a `Failure` as a look does. */
  async kubeletIsUp(): Promise<boolean> {
    const { runtime, kubelet } = await this.#look();
    pendingOrThrow([runtime, kubelet]);
    return kubelet.healthy;
  }

  #look(): Promise<Sight> {
    const { clock } = this.#host;
    if (this.#latest && clock.elapsed() - (this.#latest.endedMs ?? Infinity) < FRESH_MS) return this.#latest.sight;
    const latest: { sight: Promise<Sight>; endedMs?: number } = {
      sight: this.#chain.look(this.#wanted).finally(() => (latest.endedMs = clock.elapsed())),
    };
    this.#latest = latest;
    return latest.sight;
  }
}

/** The first link to fail is the cause; what follows from it is a symptom. */
function pendingOrThrow(links: Verdict[]): Pending {
  const failure = links.find((link) => link.failure)?.failure;
  if (failure) throw new Failure('failed', [failure]);
  const unwell = links.findIndex(({ healthy }) => !healthy);
  const shown = links.length > 2 && (unwell < 0 || unwell >= 2) ? links.slice(2) : [links.at(unwell)];
  return {
    progress: shown.map((link) => link?.progress).join(', '),
    reason: upToFirstUnwell(links).find(({ reason }) => reason)?.reason,
  };
}

async function explainTimeout(links: Verdict[]): Promise<Finding | undefined> {
  for (const { failure, reason, suspicion } of upToFirstUnwell(links)) {
    const finding = failure ?? reason ?? (await suspicion?.());
    if (finding) return finding;
  }
  return undefined;
}

function upToFirstUnwell(links: Verdict[]): Verdict[] {
  const unwell = links.findIndex(({ healthy }) => !healthy);
  return unwell < 0 ? links : links.slice(0, unwell + 1);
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
