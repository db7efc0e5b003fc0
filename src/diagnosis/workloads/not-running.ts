// Pods that are never created, scheduled or started. Kubernetes has the reason, in a status or in an event.
import type { Event, Pod } from 'kubernetes-types/core/v1';
import { warningFinding, type Evidence, type Finding } from '../../model/finding.ts';
import { dig } from '../../model/json.ts';
import { advice, inspect } from '../../model/remedy.ts';
import { adminKubectl } from '../cluster/kubectl.ts';
import { SLOW_HOST } from '../components/start-errors.ts';
import { changedPull, defaultLimit } from './admitted.ts';
import { aboutPod, groupBy, nameOf, ownerOf, severityFor, type ClusterView } from './cluster-view.ts';
import { timeOf } from './events.ts';

const MAX_FINDINGS = 10;
/** A pod that is younger may simply be starting. */
const STARTING_MS = 15_000;
/** The longest back-off between two attempts, and a little more. An older event is no evidence. */
const RECENT_MS = 6 * 60_000;
const NORMAL_WAITS = ['ContainerCreating', 'PodInitializing', 'CrashLoopBackOff'];

const INTENDED_ENDS = ['Terminated', 'NodeShutdown', 'DeadlineExceeded', 'Preempting'];
/** What a new node or a new pod runs into, and gets past by itself. */
const NODE_IS_STARTING =
  /not-ready|no nodes available|untolerated taint\(s\)|network is not ready|not registered|not yet been read|\/sys\/fs\/cgroup|is not ready|subnet\.env|calico\/nodename|cilium\.sock/;
/** No pod can run there, whatever its own settings. */
const FAULT_OF_NODE =
  /^(?!.*(\/rootfs\/|error mounting)).*(sandbox|\/io\.containerd\.|no space left on device|read-only file system)/is;

export const PULL_FIX = "Check the image's name, its pull secret, and that the node can reach the registry.";

const FIXES: [RegExp, string][] = [
  [
    /untolerated taint/,
    'Add a worker, uncordon a node, or give the pod a toleration. On a single node, remove the control-plane taint.',
  ],
  [/^Evicted/, 'Free up that resource on the node, or raise the limit that the pod exceeded.'],
  [/Insufficient|Too many pods|OutOf/, "Lower the pod's requests, or add capacity."],
  [/pull|Image/, PULL_FIX],
  [/quota|LimitRange|PodSecurity|admission/, "Change the pod to meet the namespace's quota or policy, or change that."],
  [
    /[Vv]olume|not found/,
    'Create what the pod refers to, or correct its name. For a network volume, check that the node can mount it.',
  ],
];

function fixFor(why: string): string {
  return FIXES.find(([pattern]) => pattern.test(why))?.[1] ?? 'Correct the cause that Kubernetes reports.';
}

/** The kubelet has evicted it or turned it away. It stays listed until someone deletes it, so only a recent one counts. */
function whyFailed({ status }: Pod, now: number): string | undefined {
  const times = [status?.startTime, ...(status?.conditions ?? []).map((one) => one.lastTransitionTime)];
  const isRecent = times.some((time) => now - Date.parse(time ?? '') < RECENT_MS);
  const { reason, message } = status ?? {};
  return isRecent && reason && !INTENDED_ENDS.includes(reason) ? `${reason}: ${message?.trim()}` : undefined;
}

function whyUnscheduled({ spec, status }: Pod, isYoung: boolean): string | undefined {
  const condition = status?.conditions?.find(({ type }) => type === 'PodScheduled');
  if (!condition) return isYoung ? undefined : `no scheduler named ${spec?.schedulerName} has looked at it`;
  const { reason, message = '' } = condition;
  // The storage area explains a claim that is not bound.
  if (/unbound immediate|Gated/.test(`${reason} ${message}`)) return undefined;
  return isYoung && NODE_IS_STARTING.test(message) ? undefined : message;
}

/** Undefined for a pod that is running, or that nothing is known to hold up. */
async function whyNotRunning(view: ClusterView, pod: Pod, events: Event[]): Promise<Evidence | undefined> {
  const { metadata, spec, status } = pod;
  const now = view.host.clock.now();
  const isYoung = now - Date.parse(metadata?.creationTimestamp ?? '') < STARTING_MS;
  const ofStatus = (text?: string): Evidence | undefined =>
    text ? { source: `the status of ${nameOf(pod)}`, lines: [text] } : undefined;
  if (metadata?.deletionTimestamp) return undefined;
  if (status?.phase === 'Failed') return ofStatus(whyFailed(pod, now));
  const waiting = status?.containerStatuses
    ?.map(({ state }) => state?.waiting)
    .find((one) => !NORMAL_WAITS.includes(one?.reason ?? 'ContainerCreating'));
  if (!waiting && status?.phase !== 'Pending') return undefined;
  if (!spec?.nodeName) return ofStatus(whyUnscheduled(pod, isYoung));
  if (!waiting && status?.initContainerStatuses?.some(({ state }) => state?.waiting?.reason !== 'PodInitializing'))
    return undefined;

  const event = events.find(
    (one) =>
      one.involvedObject.uid === metadata?.uid && one.reason !== 'FailedScheduling' && now - timeOf(one) < RECENT_MS,
  );
  const evidence =
    ofStatus(waiting && `${waiting.reason}: ${waiting.message}`) ??
    (event && { source: `an event of ${nameOf(pod)}`, lines: [`${event.reason}: ${event.message}`] }) ??
    (await view.kubeletError?.(pod));
  const text = evidence?.lines[0] ?? '';
  return isYoung && (SLOW_HOST.test(text) || NODE_IS_STARTING.test(text)) ? undefined : evidence;
}

export async function explainNotRunning(view: ClusterView, pods: Pod[], events: Event[] = []): Promise<Finding[]> {
  const reasons = await Promise.all(pods.map((pod) => whyNotRunning(view, pod, events)));
  const stuck = pods.flatMap((pod, index) => (reasons[index] ? { pod, evidence: reasons[index] } : []));
  const findings = groupBy(stuck, ({ pod }) => ownerOf(pod))
    .slice(0, MAX_FINDINGS)
    .map(async ([{ pod, evidence }, ...others]) => {
      // Each attempt has another container id, which would make it read as a new cause.
      const why = (evidence.lines[0] ?? '')
        .replace(/ "[0-9a-f]{64}"/, '')
        .slice(0, 700)
        .replace(/\.$/, '');
      const changed = /ImagePull/.test(why) ? await changedPull(view.api, pod) : undefined;
      const title = `${nameOf(pod)}${others.length > 0 ? ` (and ${others.length} like it)` : ''}`;
      const { namespace = '', name = '' } = pod.metadata ?? {};
      const finding = warningFinding(
        'workload-not-started',
        `The pod ${title} cannot ${pod.spec?.nodeName ? `run on ${pod.spec.nodeName}` : 'be scheduled'}: ${why}.${changed ? ` ${changed}` : ''}`,
        {
          evidence: [evidence],
          remedies: [advice(fixFor(why)), inspect(...adminKubectl('-n', namespace, 'describe', 'pod', name))],
        },
      );
      // An evicted pod has been replaced, or its replacement has a finding of its own.
      const ofPod = pod.status?.phase === 'Failed' ? 'warning' : severityFor(view, pod);
      return aboutPod(view, pod, { ...finding, severity: FAULT_OF_NODE.test(why) ? 'error' : ofPod });
    });
  return Promise.all(findings);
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
      const limit = await defaultLimit(api, namespace, why);
      const finding = warningFinding(
        'workload-not-created',
        `The ${kind} ${namespace}/${name} cannot create its pods: ${why}.${limit ? ` ${limit}` : ''}`,
        {
          evidence: [{ source: `an event of ${namespace}/${name}`, lines: [message] }],
          remedies: [
            advice(fixFor(`${why} ${limit ?? ''}`)),
            inspect(...adminKubectl('-n', namespace, 'describe', kind.toLowerCase(), name)),
          ],
        },
      );
      return [namespace === 'kube-system' ? { ...finding, severity: 'error' } : finding];
    });
  return (await Promise.all(findings)).flat();
}
