import type { ContainerStatus, Event, Pod } from 'kubernetes-types/core/v1';
import { readContainerLog } from '../../cri/container-log.ts';
import type { Host } from '../../host/host.ts';
import { ConnectionError } from '../../host/network.ts';
import type { KubeClient } from '../../kube/client.ts';
import { objectPath, type Reference } from '../../kube/resources.ts';
import type { Evidence } from '../../model/finding.ts';
import { POD_LOGS_DIR } from '../../model/paths.ts';
import { redactLines } from '../../model/secrets.ts';

export interface ClusterView {
  host: Host;
  api: KubeClient;
  nodeName: string;
  /** A kubelet's credential shows only its own node. */
  scope: 'cluster' | 'node';
}

/** Pods with the same controller, which share one finding. */
export interface PodGroup {
  pod: Pod;
  others: number;
}

const PODS = { apiVersion: 'v1', kind: 'Pod' };
// In a cluster where more than this is wrong, a few examples are enough.
const MAX_LISTED = 1000;
const MAX_FETCHED = 30;
const MAX_GROUPS = 10;
const LOG_LINES = 6;

/**
 * The pods that may be in trouble. No selector finds a crash loop, so those come by way of their events, and the
 * healthy pods of other nodes are never fetched.
 */
export async function suspectPods({ api, nodeName, scope }: ClusterView): Promise<Pod[]> {
  const list = (fieldSelector: string): Promise<Pod[]> => api.list<Pod>(PODS, { fieldSelector, limit: MAX_LISTED });
  if (scope === 'node') return list(`spec.nodeName=${nodeName}`);
  const [local, pending, backOffs] = await Promise.all([
    list(`spec.nodeName=${nodeName}`),
    list('status.phase=Pending'),
    api.list<Event>(
      { apiVersion: 'v1', kind: 'Event' },
      { fieldSelector: 'reason=BackOff,involvedObject.kind=Pod', limit: MAX_LISTED },
    ),
  ]);
  const listed = new Map([...local, ...pending].map((pod) => [nameOf(pod), pod]));
  const latestFirst = backOffs.toSorted((one, other) =>
    (other.lastTimestamp ?? '').localeCompare(one.lastTimestamp ?? ''),
  );
  const unlisted = latestFirst
    .map(({ involvedObject }) => ({ metadata: involvedObject }))
    .filter((pod) => !listed.has(nameOf(pod)));
  const distinct = [...new Map(unlisted.map((pod) => [nameOf(pod), pod])).values()].slice(0, MAX_FETCHED);
  const fetched = await Promise.all(distinct.map((pod) => api.get<Pod>(referenceOf(pod))));
  return [...listed.values(), ...fetched.filter((pod) => pod !== undefined)];
}

export function nameOf({ metadata }: { metadata?: { namespace?: string; name?: string } }): string {
  return `${metadata?.namespace}/${metadata?.name}`;
}

function referenceOf({ metadata }: Pick<Pod, 'metadata'>): Reference {
  return { ...PODS, namespace: metadata?.namespace, name: metadata?.name ?? '' };
}

/** The pod's controller, or else the pod itself. */
export function ownerOf(pod: Pod): string {
  return pod.metadata?.ownerReferences?.find(({ controller }) => controller)?.uid ?? nameOf(pod);
}

/** Items without a key are left out. */
export function groupBy<T>(items: T[], keyOf: (item: T) => string | undefined): [T, ...T[]][] {
  const byKey = new Map<string, [T, ...T[]]>();
  for (const item of items) {
    const key = keyOf(item);
    if (key !== undefined && !byKey.get(key)?.push(item)) byKey.set(key, [item]);
  }
  return [...byKey.values()];
}

export function groupPods(pods: Pod[]): PodGroup[] {
  return groupBy(pods, ownerOf)
    .slice(0, MAX_GROUPS)
    .map(([pod, ...others]) => ({ pod, others: others.length }));
}

export function describeGroup({ pod, others }: PodGroup): string {
  return `${nameOf(pod)}${others > 0 ? ` (and ${others} like it)` : ''}`;
}

export function kubectl(pod: Pod, verb: string[], ...rest: string[]): string[] {
  return ['kubectl', '-n', pod.metadata?.namespace ?? 'default', ...verb, pod.metadata?.name ?? '', ...rest];
}

/** What a container last wrote: from this node's disk if it is here, and otherwise through the API. */
export async function lastLines(view: ClusterView, pod: Pod, container: ContainerStatus): Promise<Evidence> {
  const { namespace, name, uid } = pod.metadata ?? {};
  const directory = `${POD_LOGS_DIR}/${namespace}_${name}_${uid}/${container.name}`;
  const names = await view.host.files.list(directory).catch(() => []);
  const attempts = names
    .filter((file) => /^\d+\.log$/.test(file))
    .toSorted((one, other) => parseInt(other) - parseInt(one));
  // The latest attempt may not have said anything yet.
  for (const path of attempts.slice(0, 2).map((file) => `${directory}/${file}`)) {
    const lines = await readContainerLog(view.host, path, 32 << 10);
    if (lines.length > 0) return { source: path, lines: brief(lines) };
  }
  const source = kubectl(pod, ['logs'], '-c', container.name).join(' ');
  if (view.scope === 'node' || attempts.length > 0) return { source, lines: [] };
  const current = await fetchLog(view, pod, container, false);
  const lines =
    current.length > 0 || container.restartCount === 0 ? current : await fetchLog(view, pod, container, true);
  return { source, lines: brief(lines) };
}

async function fetchLog(
  { api }: ClusterView,
  pod: Pod,
  { name }: ContainerStatus,
  previous: boolean,
): Promise<string[]> {
  const query = new URLSearchParams({ container: name, previous: `${previous}`, tailLines: '60', limitBytes: '65536' });
  const response = await api
    .raw(`${objectPath(referenceOf(pod))}/log?${query.toString()}`, { timeoutMs: 3000 })
    .catch((error: unknown) => {
      if (error instanceof ConnectionError) return undefined;
      throw error;
    });
  return response?.status === 200 ? redactLines(response.body.split('\n').filter((line) => line.trim())) : [];
}

function brief(lines: string[]): string[] {
  return lines.slice(-LOG_LINES).map((line) => (line.length > 400 ? `${line.slice(0, 400)}…` : line));
}

export function evidenceIfAny(evidence: Evidence): Evidence[] {
  return evidence.lines.length > 0 ? [evidence] : [];
}
