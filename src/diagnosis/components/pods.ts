import type { CriClient } from '../../cri/client.ts';
import { POD_NAMESPACE_LABEL, type Container, type Sandbox } from '../../cri/types.ts';
import type { StaticPodName } from '../../model/paths.ts';
import { INTERIM_ANNOTATION, type Manifest } from './manifest.ts';

/** The runtime's sandboxes and containers in kube-system, newest first. */
export interface SystemPods {
  sandboxes: Sandbox[];
  containers: Container[];
}

/** The containers of one static pod. */
export interface StaticPodContainers {
  /** Created from the current manifest. */
  current: Container[];
  /** Created from an earlier manifest. */
  former: Container[];
  formerUids: string[];
  /** Whether the current manifest has a sandbox. */
  started: boolean;
}

const FILTER = { labels: { [POD_NAMESPACE_LABEL]: 'kube-system' } };
/** The kubelet starts nothing from a manifest that was replaced this long ago. */
const REPLACEMENT_MS = 5000;

/** With `known`, the sandboxes are listed again only once a container turns up in a new one. */
export async function listSystemPods(cri: CriClient, known?: SystemPods): Promise<SystemPods> {
  const containers = await cri.listContainers(FILTER);
  const ids = new Set(known?.sandboxes.map(({ id }) => id));
  if (known && containers.every(({ sandboxId }) => ids.has(sandboxId))) return { ...known, containers };
  return { containers, sandboxes: await cri.listSandboxes(FILTER) };
}

export function containersOf(pods: SystemPods, name: StaticPodName, manifest: Manifest): StaticPodContainers {
  const sandboxes = pods.sandboxes.filter(
    ({ labels, annotations }) => labels.component === name && annotations['kubernetes.io/config.source'] === 'file',
  );
  const inSandboxes = (some: Sandbox[]): Container[] =>
    pods.containers.filter(({ sandboxId }) => some.some(({ id }) => id === sandboxId));
  // A pod's uid is a hash of its manifest. A file that was touched and not changed keeps its pod, which shows when the
  // kubelet goes on starting containers for it.
  // A kubelet that was held up may start the interim pod long after its manifest has gone.
  const candidates = sandboxes.filter(({ annotations }) => manifest.isInterim || !(INTERIM_ANNOTATION in annotations));
  const currentUid = candidates.find(
    (sandbox) =>
      seenMs(sandbox) >= Math.floor(manifest.modifiedMs) ||
      inSandboxes([sandbox]).some(({ createdMs }) => createdMs > manifest.modifiedMs + REPLACEMENT_MS),
  )?.uid;
  const former = sandboxes.filter(({ uid }) => uid !== currentUid);
  return {
    current: inSandboxes(sandboxes.filter(({ uid }) => uid === currentUid)),
    former: inSandboxes(former),
    formerUids: former.map(({ uid }) => uid),
    started: currentUid !== undefined,
  };
}

/** When the kubelet read the manifest from which it made this sandbox. */
function seenMs({ annotations, createdMs }: Sandbox): number {
  return Date.parse(annotations['kubernetes.io/config.seen'] ?? '') || createdMs;
}
