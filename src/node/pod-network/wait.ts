// Waits for the pods of the pod network or of cluster DNS, and explains why they do not come up.
import type { Pod } from 'kubernetes-types/core/v1';
import { asWarning } from '../../diagnosis/components/component-finding.ts';
import { clusterView, type ClusterView } from '../../diagnosis/workloads/cluster-view.ts';
import { explainStarting, isFailing } from '../../diagnosis/workloads/starting.ts';
import { waitFor, type Pending } from '../../host/wait.ts';
import { referenceTo } from '../../kube/resources.ts';
import { isControlPlane } from '../../model/config.ts';
import { milliseconds } from '../../model/duration.ts';
import { Failure } from '../../model/failure.ts';
import type { Finding } from '../../model/finding.ts';
import { advice } from '../../model/remedy.ts';
import type { NodeContext } from '../context.ts';

const INTERVAL_MS = 200;
/** Looking for a cause takes several requests, and a healthy network needs none. */
const EXPLAIN_EVERY_MS = 2000;
/** By then a DaemonSet has its pod, and a pod that runs has written its file. */
const SETTLED_MS = 15_000;
const RANGE = /\b\d+(\.\d+){3}\/\d+\b|:[0-9a-f]*\/\d+\b/;

interface Observed {
  isDone: boolean;
  progress: string;
  /** The pods that it depends on, and those of them whose failure ends the wait. */
  pods: Pod[];
  essential: Pod[];
  /** The cause, once it has taken long and none of the pods shows one. */
  otherwise(this: void): Promise<Finding | undefined>;
}

export function isReady({ status }: Pod): boolean {
  return status?.conditions?.some(({ type, status: value }) => type === 'Ready' && value === 'True') ?? false;
}

/** An add-on that exits over its range names one. */
function withRangeHint({ settings }: NodeContext, finding: Finding): Finding {
  const { podSubnet = 'not set' } = settings.cluster.networking;
  const isAboutRange = RANGE.test([finding.cause, ...finding.evidence.flatMap(({ lines }) => lines)].join());
  const hint = advice(
    `The cluster's pod range is ${podSubnet}. If the add-on expects another, change that in its manifest.`,
  );
  return { ...finding, severity: 'error', remedies: isAboutRange ? [hint, ...finding.remedies] : finding.remedies };
}

export async function viewOf({ host, settings, api, watch }: NodeContext): Promise<ClusterView> {
  const scope = isControlPlane(settings) ? 'cluster' : 'node';
  return clusterView({ host, api: await api(), nodeName: settings.node.name, scope }, (await watch()).kubeletLog);
}

export async function waitForPods(
  context: NodeContext,
  view: ClusterView,
  what: string,
  observe: () => Promise<Observed>,
): Promise<void> {
  const { clock } = context.host;
  const startedMs = clock.elapsed();
  // A pod that failed before this run may have its cause corrected by now, and would wait out a long back-off.
  const earlier =
    view.scope === 'cluster'
      ? (await observe()).essential.filter(
          (pod) => pod.metadata?.ownerReferences?.length && isFailing(pod, clock.now()),
        )
      : [];
  for (const pod of earlier) await view.api.delete(referenceTo({ ...pod, apiVersion: 'v1', kind: 'Pod' }));
  let explained: { atMs: number; reason?: Finding } = { atMs: startedMs };

  async function until(): Promise<true | Pending> {
    const { isDone, progress, pods, essential, otherwise } = await observe();
    if (isDone) return true;
    const failing = essential.filter((pod) => isFailing(pod, clock.now()));
    const fatal = failing.length > 0 ? await explainStarting(view, failing) : [];
    if (fatal.length > 0)
      throw new Failure(
        'failed',
        fatal.map((finding) => withRangeHint(context, finding)),
      );
    if (clock.elapsed() - explained.atMs >= EXPLAIN_EVERY_MS) {
      const isLate = clock.elapsed() - startedMs > SETTLED_MS;
      const [reason = isLate ? await otherwise() : undefined] = await explainStarting(view, pods, {
        withControllers: isLate,
      });
      explained = { atMs: clock.elapsed(), reason: reason && asWarning(reason) };
    }
    return { progress, reason: explained.reason };
  }
  const timeoutMs = milliseconds(context.settings.timeouts.controlPlaneComponentHealthCheck);
  await waitFor(context, { what, timeoutMs, until, intervalMs: INTERVAL_MS, watch: (await context.watch()).over([]) });
}
