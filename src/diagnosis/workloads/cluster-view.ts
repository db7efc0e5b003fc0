import type { ContainerStatus, Event, Pod } from 'kubernetes-types/core/v1';
import { containerLogs, readContainerLog } from '../../cri/container-log.ts';
import type { Host } from '../../host/host.ts';
import { ConnectionError } from '../../host/network.ts';
import type { KubeClient } from '../../kube/client.ts';
import { objectPath, type Reference } from '../../kube/resources.ts';
import { caught } from '../../model/failure.ts';
import type { Evidence, Finding, Severity } from '../../model/finding.ts';
import { once } from '../../model/once.ts';
import { POD_LOGS_DIR } from '../../model/paths.ts';
import { inspect } from '../../model/remedy.ts';
import { redactLines } from '../../model/secrets.ts';
import { errorAboutPod, type KubeletLog } from '../components/kubelet-log.ts';
import { entriesSince, parseLog, textOf } from '../logs/entries.ts';
import { lastError } from '../logs/exit-message.ts';
import { withRootCause } from '../system/root-cause.ts';

export interface ClusterView {
  host: Host;
  api: KubeClient;
  nodeName: string;
  /** A kubelet's credential shows only its own node. */
  scope: 'cluster' | 'node';
  /** What this node's kubelet has lately logged about a pod that it cannot start. */
  kubeletError?(pod: Pod): Promise<Evidence | undefined>;
  /** The pods of this node, as they were at the first call. */
  localPods(): Promise<Pod[]>;
  /** Set once cluster DNS is known not to answer. */
  dnsIsDown?: boolean;
}

/** A container in trouble. Pods with the same controller share one finding. */
export interface Suspect {
  pod: Pod;
  container: ContainerStatus;
  /** The pod's name, and how many others are like it. */
  title: string;
  log: Evidence;
}

export interface LoggedError {
  text: string;
  evidence: Evidence;
}

const PODS = { apiVersion: 'v1', kind: 'Pod' };
// In a cluster where more than this is wrong, a few examples are enough.
const MAX_LISTED = 1000;
const MAX_FETCHED = 30;
const MAX_GROUPS = 10;
const LOG_LINES = 6;
const RECENT_MS = 120_000;

export function clusterView(
  base: Pick<ClusterView, 'host' | 'api' | 'nodeName' | 'scope'>,
  readLog?: () => Promise<KubeletLog>,
): ClusterView {
  const { host, api, nodeName } = base;
  return {
    ...base,
    localPods: once(() => api.list<Pod>(PODS, { fieldSelector: `spec.nodeName=${nodeName}`, limit: MAX_LISTED })),
    kubeletError: async ({ metadata, spec }) =>
      readLog && metadata?.uid && spec?.nodeName === nodeName
        ? errorAboutPod(await readLog(), metadata.uid, host.clock.now())
        : undefined,
  };
}

/**
 * The pods that may be in trouble. No selector finds a crash loop, so those come by way of their events, and the
 * healthy pods of other nodes are never fetched.
 */
export async function suspectPods(view: ClusterView, events: Event[]): Promise<Pod[]> {
  const { api } = view;
  if (view.scope === 'node') return view.localPods();
  const selection = { fieldSelector: 'status.phase=Pending', limit: MAX_LISTED };
  const [local, pending] = await Promise.all([view.localPods(), api.list<Pod>(PODS, selection)]);
  const listed = new Map([...local, ...pending].map((pod) => [nameOf(pod), pod]));
  const unlisted = events
    .filter(({ involvedObject }) => involvedObject.kind === 'Pod')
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

/** A workload's problem is its own, unless the cluster needs that pod: kube-proxy, the pod network, the last CoreDNS. */
export function severityFor({ dnsIsDown }: ClusterView, { metadata, spec }: Pod): Severity {
  const isNeeded = spec?.priorityClassName === 'system-node-critical' || (dnsIsDown && isDnsPod({ metadata }));
  return isNeeded ? 'error' : 'warning';
}

export function isDnsPod({ metadata }: Pod): boolean {
  return metadata?.namespace === 'kube-system' && metadata.labels?.['k8s-app'] === 'kube-dns';
}

/** The last error that a running pod on this node has logged, if that is recent. */
export async function lastLoggedError({ host }: ClusterView, pod: Pod): Promise<LoggedError | undefined> {
  const [source = ''] = await containerLogs(host, logDirectory(pod, pod.spec?.containers[0]?.name));
  return lastErrorIn(host, source);
}

export async function lastErrorIn(host: Host, source: string): Promise<LoggedError | undefined> {
  const now = host.clock.now();
  const entry = lastError(entriesSince(parseLog(await readContainerLog(host, source, 32 << 10)), now - RECENT_MS, now));
  return entry && { text: textOf(entry).slice(0, 400), evidence: { source, lines: brief(entry.lines) } };
}

function logDirectory({ metadata }: Pod, container: string | undefined): string {
  return `${POD_LOGS_DIR}/${metadata?.namespace}_${metadata?.name}_${metadata?.uid}/${container}`;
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

/** One finding for each controller whose pods have a container that `pick` selects, with that container's log. */
export function explainPods(
  view: ClusterView,
  pods: Pod[],
  pick: (pod: Pod) => ContainerStatus | undefined,
  explain: (suspect: Suspect) => Finding,
): Promise<Finding[]> {
  const picked = pods.flatMap((pod) => {
    const container = pick(pod);
    return container ? { pod, container } : [];
  });
  const groups = groupBy(picked, ({ pod }) => ownerOf(pod)).slice(0, MAX_GROUPS);
  return Promise.all(
    groups.map(async ([{ pod, container }, ...others]) => {
      const title = `${nameOf(pod)}${others.length > 0 ? ` (and ${others.length} like it)` : ''}`;
      const log = await lastLines(view, pod, container);
      const finding = explain({ pod, container, title, log });
      const remedies = [...finding.remedies, inspect(...kubectl(pod, ['logs'], '-c', container.name))];
      const evidence = log.lines.length > 0 ? [log] : [];
      return aboutPod(view, pod, { ...finding, severity: severityFor(view, pod), evidence, remedies });
    }),
  );
}

/** For a pod of this node, adds what the host shows about a system error. */
export async function aboutPod({ host, nodeName }: ClusterView, { spec }: Pod, finding: Finding): Promise<Finding> {
  return spec?.nodeName === nodeName ? withRootCause(host, finding, { isWorkload: true }) : finding;
}

export function kubectl(pod: Pod, verb: string[], ...rest: string[]): string[] {
  return ['kubectl', '-n', pod.metadata?.namespace ?? 'default', ...verb, pod.metadata?.name ?? '', ...rest];
}

/** What a container last wrote: from this node's disk if it is here, and otherwise through the API. */
async function lastLines(view: ClusterView, pod: Pod, container: ContainerStatus): Promise<Evidence> {
  const attempts = await containerLogs(view.host, logDirectory(pod, container.name));
  // The latest attempt may not have logged anything yet.
  for (const path of attempts.slice(0, 2)) {
    const lines = await readContainerLog(view.host, path, 32 << 10);
    if (lines.length > 0) return { source: path, lines: brief(lines) };
  }
  const source = kubectl(pod, ['logs'], '-c', container.name).join(' ');
  if (view.scope === 'node' || attempts.length > 0) return { source, lines: [] };
  const current = await fetchLog(view.api, pod, container.name, false);
  const useCurrent = current.length > 0 || container.restartCount === 0;
  return { source, lines: brief(useCurrent ? current : await fetchLog(view.api, pod, container.name, true)) };
}

async function fetchLog(api: KubeClient, pod: Pod, container: string, previous: boolean): Promise<string[]> {
  const query = new URLSearchParams({ container, previous: `${previous}`, tailLines: '60', limitBytes: '65536' });
  const path = `${objectPath(referenceOf(pod))}/log?${query.toString()}`;
  const response = await api.raw(path, { timeoutMs: 3000 }).catch(caught(ConnectionError));
  if (response instanceof ConnectionError) return [];
  return response.status === 200 ? redactLines(response.body.split('\n').filter((line) => line.trim())) : [];
}

function brief(lines: string[]): string[] {
  return lines.slice(-LOG_LINES).map((line) => (line.length > 400 ? `${line.slice(0, 400)}…` : line));
}
