// Pods that are never created, scheduled or started. Kubernetes has the reason, in a status or in an event.
import type { Event, Pod } from 'kubernetes-types/core/v1';
import { warningFinding, type Evidence, type Finding } from '../../model/finding.ts';
import { dig } from '../../model/json.ts';
import { advice, inspect } from '../../model/remedy.ts';
import { adminKubectl } from '../cluster/kubectl.ts';
import { groupBy, nameOf, ownerOf, severityFor, type ClusterView } from './cluster-view.ts';

const EVENTS = { apiVersion: 'v1', kind: 'Event' };
const MAX_EVENTS = 1000;
const MAX_FINDINGS = 10;
/** A pod that is younger may simply be starting. */
const STARTING_MS = 15_000;
/** The longest back-off between two attempts, and a little more. An older event is no evidence. */
const RECENT_MS = 6 * 60_000;
const NORMAL_WAITS = ['ContainerCreating', 'PodInitializing', 'CrashLoopBackOff'];

const FIXES: [RegExp, string][] = [
  [
    /untolerated taint/,
    'Add a worker, uncordon a node, or give the pod a toleration. On a single node, remove the control-plane taint.',
  ],
  [/Insufficient|Too many pods|OutOf/, "Lower the pod's requests, or add capacity."],
  [/pull|Image/, "Check the image's name, its pull secret, and that the node can reach the registry."],
  [/quota|LimitRange|PodSecurity|admission/, "Change the pod to meet the namespace's quota or policy, or change that."],
  [
    /[Vv]olume|not found/,
    'Create what the pod refers to, or correct its name. For a network volume, check that the node can mount it.',
  ],
];

function fixFor(why: string): string {
  return FIXES.find(([pattern]) => pattern.test(why))?.[1] ?? 'Correct the cause that Kubernetes reports.';
}

function timeOf({ series, lastTimestamp, eventTime }: Event): number {
  return Date.parse(series?.lastObservedTime ?? lastTimestamp ?? eventTime ?? '');
}

/** Newest first. A kubelet's credential cannot list events. */
export async function warningEvents({ api, scope }: ClusterView): Promise<Event[]> {
  const events =
    scope === 'node' ? [] : await api.list<Event>(EVENTS, { fieldSelector: 'type=Warning', limit: MAX_EVENTS });
  return events.toSorted((one, other) => timeOf(other) - timeOf(one));
}

/** Undefined for a pod that is running, or that nothing is known to hold up. */
function whyNotRunning(view: ClusterView, pod: Pod, events: Event[]): Evidence | undefined {
  const { metadata, status } = pod;
  const now = view.host.clock.now();
  const source = `the status of ${nameOf(pod)}`;
  if (status?.phase !== 'Pending' || metadata?.deletionTimestamp) return undefined;
  const waiting = status.containerStatuses?.find(
    ({ state }) => !NORMAL_WAITS.includes(state?.waiting?.reason ?? 'ContainerCreating'),
  );
  const { reason, message } = waiting?.state?.waiting ?? {};
  if (now - Date.parse(metadata?.creationTimestamp ?? '') < STARTING_MS && !/BackOff|Never|Invalid/.test(reason ?? ''))
    return undefined;
  if (reason) return { source, lines: [`${reason}: ${message}`] };
  const unscheduled = status.conditions?.find(
    ({ type, status: value }) => type === 'PodScheduled' && value === 'False',
  );
  // The storage area explains a claim that is not bound.
  if (unscheduled)
    return /PersistentVolumeClaim|Gated/.test(`${unscheduled.reason} ${unscheduled.message}`)
      ? undefined
      : { source, lines: [unscheduled.message ?? ''] };
  if (status.initContainerStatuses?.some(({ state }) => state?.waiting?.reason !== 'PodInitializing')) return undefined;
  const event = events.find((one) => one.involvedObject.uid === metadata?.uid && now - timeOf(one) < RECENT_MS);
  if (event) return { source: `an event of ${nameOf(pod)}`, lines: [`${event.reason}: ${event.message}`] };
  return pod.spec?.nodeName === view.nodeName ? view.kubeletError?.(metadata?.uid ?? '') : undefined;
}

export function explainNotRunning(view: ClusterView, pods: Pod[], events: Event[] = []): Finding[] {
  const stuck = pods.flatMap((pod) => {
    const evidence = whyNotRunning(view, pod, events);
    return evidence ? { pod, evidence } : [];
  });
  return groupBy(stuck, ({ pod }) => ownerOf(pod))
    .slice(0, MAX_FINDINGS)
    .map(([{ pod, evidence }, ...others]) => {
      const why = (evidence.lines[0] ?? '').slice(0, 500).replace(/\.$/, '');
      const title = `${nameOf(pod)}${others.length > 0 ? ` (and ${others.length} like it)` : ''}`;
      const { namespace = '', name = '' } = pod.metadata ?? {};
      const finding = warningFinding(
        'workload-not-started',
        `The pod ${title} cannot ${pod.spec?.nodeName ? `start on ${pod.spec.nodeName}` : 'be scheduled'}: ${why}.`,
        {
          evidence: [evidence],
          remedies: [advice(fixFor(why)), inspect(...adminKubectl('-n', namespace, 'describe', 'pod', name))],
        },
      );
      // Without a sandbox no pod can run, whatever its own settings.
      return { ...finding, severity: /sandbox/i.test(why) ? 'error' : severityFor(view, pod) };
    });
}

function lacksPods(object: unknown): boolean {
  const count = (...path: string[]): number => Number(dig(object, ...path) ?? 0);
  if (dig(object, 'kind') === 'Job')
    return count('status', 'active') + count('status', 'succeeded') + count('status', 'failed') === 0;
  return (
    count('status', 'replicas') + count('status', 'currentNumberScheduled') <
    count('spec', 'replicas') + count('status', 'desiredNumberScheduled')
  );
}

/** Controllers whose pods the API server rejects, and which still lack some. */
export async function explainNotCreated({ api }: ClusterView, events: Event[]): Promise<Finding[]> {
  const failures = groupBy(events, ({ reason, involvedObject }) =>
    reason === 'FailedCreate' ? involvedObject.uid : undefined,
  );
  const findings = failures
    .slice(0, MAX_FINDINGS)
    .map(async ([{ involvedObject, message = '' }]): Promise<Finding[]> => {
      const { apiVersion = '', kind = '', namespace = '', name = '' } = involvedObject;
      if (!lacksPods(await api.get({ apiVersion, kind, namespace, name }))) return [];
      const why = message.replace(/^.*?Error creating: /, '').slice(0, 500);
      const finding = warningFinding(
        'workload-not-created',
        `The ${kind} ${namespace}/${name} cannot create its pods: ${why}.`,
        {
          evidence: [{ source: `an event of ${namespace}/${name}`, lines: [message] }],
          remedies: [
            advice(fixFor(why)),
            inspect(...adminKubectl('-n', namespace, 'describe', kind.toLowerCase(), name)),
          ],
        },
      );
      return [namespace === 'kube-system' ? { ...finding, severity: 'error' } : finding];
    });
  return (await Promise.all(findings)).flat();
}
