import type { DaemonSet, Deployment } from 'kubernetes-types/apps/v1';
import type { Node, Pod } from 'kubernetes-types/core/v1';
import { readyCondition } from '../diagnosis/cluster/nodes.ts';
import { STEADY_MS } from '../diagnosis/workloads/starting.ts';
import type { Context } from '../host/context.ts';
import { waitFor, type Pending } from '../host/wait.ts';
import type { KubeClient } from '../kube/client.ts';
import { NODES, SYSTEM_PODS } from '../kube/resources.ts';
import { milliseconds } from '../model/duration.ts';
import { failed, type Failure } from '../model/failure.ts';
import { warningFinding } from '../model/finding.ts';
import { advice } from '../model/remedy.ts';
import type { NodeContext } from '../node/context.ts';

/** A DaemonSet rollout starts with a node that is down, if there is one, and stalls there. */
const OWN_POD_AFTER_MS = 15_000;
const FATAL_REASONS =
  /^(ImagePullBackOff|ErrImageNeverPull|InvalidImageName|CrashLoopBackOff|CreateContainerConfigError)$/;

async function podsOf(api: KubeClient, { spec }: DaemonSet): Promise<Pod[]> {
  const labelSelector = Object.entries(spec?.selector.matchLabels ?? {})
    .map((label) => label.join('='))
    .join();
  return (await api.list<Pod>(SYSTEM_PODS, { labelSelector })).filter(({ metadata }) => !metadata?.deletionTimestamp);
}

function revisionOf({ metadata }: Pod): string {
  return metadata?.labels?.['pod-template-hash'] ?? metadata?.labels?.['controller-revision-hash'] ?? '';
}

function hasCondition({ status }: Pod, type: string, value: string): boolean {
  return status?.conditions?.some((one) => one.type === type && one.status === value) === true;
}

/**
 * The revisions of the workload's pods. Empty if no pod is Ready, since a new pod's failure would then prove nothing.
 */
export async function revisionsOf(api: KubeClient, workload: DaemonSet): Promise<string[]> {
  const pods = await podsOf(api, workload);
  return pods.some((pod) => hasCondition(pod, 'Ready', 'True')) ? [...new Set(pods.map(revisionOf))] : [];
}

function failureOf({ metadata, spec, status }: Pod): Failure | undefined {
  const broken = status?.containerStatuses?.find(({ state }) => FATAL_REASONS.test(state?.waiting?.reason ?? ''));
  if (!broken) return undefined;
  const { name = '' } = metadata ?? {};
  const { reason, message = '' } = broken.state?.waiting ?? {};
  return failed('addon-rollout-failed', `The new pod ${name} on ${spec?.nodeName} failed to start: ${reason}.`, {
    evidence: [{ source: `Pod kube-system/${name}`, lines: [broken.image, message] }],
    remedies: /ImagePull/.test(reason ?? '')
      ? [
          advice(
            'If that node has no network, run `nodeboot install --bundle FILE` on it, with a bundle that has the image.',
          ),
        ]
      : [],
  });
}

function whyNoRollout(workload: DaemonSet, oldRevisions: string[]): string | undefined {
  if (oldRevisions.length === 0) return 'none of its pods was ready before';
  if (workload.spec?.updateStrategy?.type === 'OnDelete') return 'its pods are replaced only when they are deleted';
  return (workload as Deployment).spec?.paused ? 'its rollout is paused' : undefined;
}

/** A DaemonSet replaces one pod at a time, so a node that is down blocks all the others. */
async function reportStalled({ report }: Context, api: KubeClient, workload: DaemonSet, old: string[]): Promise<void> {
  const down: string[] = [];
  for await (const node of api.each<Node>(NODES)) {
    if (readyCondition(node).status === 'Unknown') down.push(node.metadata?.name ?? '');
  }
  if (down.length === 0) return;
  const oldPods = (await podsOf(api, workload)).filter((pod) => old.includes(revisionOf(pod)));
  if (oldPods.length === 0) return;
  const cause = `The rollout of ${workload.metadata?.name} is blocked until ${down.join(', ')} is Ready again or is deleted.`;
  const lines = oldPods.map(({ metadata, spec }) => `${metadata?.name} on ${spec?.nodeName}`);
  report(warningFinding('addon-rollout-stalled', cause, { evidence: [{ source: 'pods not updated yet', lines }] }));
}

/** Waits until one pod of a new revision is Ready and stays so. Returns a note if that cannot be checked. */
export async function waitForNewPod(
  context: NodeContext,
  api: KubeClient,
  workload: DaemonSet,
  oldRevisions: string[],
): Promise<string | undefined> {
  const { host, settings, report } = context;
  const name = workload.metadata?.name;
  const readySince = new Map<string, number>();
  let replaceOwnAt = host.clock.elapsed() + OWN_POD_AFTER_MS;
  let whyUnchecked = whyNoRollout(workload, oldRevisions);

  const until = async (): Promise<true | Pending> => {
    const now = host.clock.elapsed();
    const pods = await podsOf(api, workload);
    const fresh = pods.filter((pod) => !oldRevisions.includes(revisionOf(pod)));
    const ready = fresh.filter((pod) => hasCondition(pod, 'Ready', 'True'));
    for (const { status } of ready) {
      const containers = status?.containerStatuses?.map(({ containerID }) => containerID).join() ?? '';
      readySince.set(containers, readySince.get(containers) ?? now);
      if (now - (readySince.get(containers) ?? now) >= STEADY_MS) return true;
    }
    const failure = ready.length === 0 ? fresh.map(failureOf).find((found) => found) : undefined;
    if (failure) throw failure;
    const isUnschedulable = fresh.length > 0 && fresh.every((pod) => hasCondition(pod, 'PodScheduled', 'False'));
    if (isUnschedulable) whyUnchecked = 'the new pods cannot be scheduled';

    const own = pods.find((pod) => pod.spec?.nodeName === settings.node.name && !fresh.includes(pod));
    if (own && workload.kind === 'DaemonSet' && ready.length === 0 && now > replaceOwnAt) {
      replaceOwnAt = Infinity;
      await api.delete({ ...SYSTEM_PODS, name: own.metadata?.name ?? '' });
    }
    return isUnschedulable || {};
  };
  const timeoutMs = milliseconds(settings.timeouts.upgradeManifests);
  if (!whyUnchecked) await waitFor(context, { what: `a new pod of ${name}`, timeoutMs, intervalMs: 500, until });
  if (whyUnchecked)
    report(
      warningFinding(
        'addon-not-checked',
        `${name} was updated, but its rollout could not be checked: ${whyUnchecked}.`,
      ),
    );
  else if (workload.kind === 'DaemonSet') await reportStalled(context, api, workload, oldRevisions);
  return whyUnchecked && 'not checked';
}
