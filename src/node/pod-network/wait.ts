// Waits until the pod network works on this node, and explains why it does not.
import type { Node, Pod, Service } from 'kubernetes-types/core/v1';
import { awaitsCloudProvider, readyCondition } from '../../diagnosis/cluster/nodes.ts';
import { asWarning } from '../../diagnosis/components/component-finding.ts';
import { clusterView, type ClusterView } from '../../diagnosis/workloads/cluster-view.ts';
import { examineDns } from '../../diagnosis/workloads/dns.ts';
import { explainStarting, isFailing } from '../../diagnosis/workloads/starting.ts';
import { ConnectionError } from '../../host/network.ts';
import { waitFor, type Pending } from '../../host/wait.ts';
import { nodeRef, referenceTo, SYSTEM_PODS, systemRef } from '../../kube/resources.ts';
import { isPodOf, mountsCniConfig, type AddOn } from '../../model/add-on.ts';
import { isControlPlane } from '../../model/config.ts';
import { milliseconds } from '../../model/duration.ts';
import { caught, Failure } from '../../model/failure.ts';
import { warningFinding, type Finding } from '../../model/finding.ts';
import { advice, inspect } from '../../model/remedy.ts';
import type { NodeContext } from '../context.ts';
import { cniConfigsOf } from './bridge.ts';
import { localPods } from './status.ts';

const INTERVAL_MS = 200;
/** Looking for a cause takes several requests, and a healthy network needs none. */
const EXPLAIN_EVERY_MS = 2000;
/** By then a DaemonSet has its pod, and a pod that runs has written its file. */
const SETTLED_MS = 15_000;
const QUERY_TIMEOUT_MS = 300;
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

function isReady({ status }: Pod): boolean {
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

async function viewOf({ host, settings, api, watch }: NodeContext): Promise<ClusterView> {
  const scope = isControlPlane(settings) ? 'cluster' : 'node';
  return clusterView({ host, api: await api(), nodeName: settings.node.name, scope }, (await watch()).kubeletLog);
}

async function waitForPods(
  context: NodeContext,
  view: ClusterView,
  what: string,
  observe: () => Promise<Observed>,
): Promise<void> {
  const { clock } = context.host;
  const startedMs = clock.elapsed();
  // A pod that failed before this run may have its cause corrected by now, and would wait out a long back-off.
  const earlier =
    view.scope === 'cluster' ? (await observe()).essential.filter((pod) => isFailing(pod, clock.now())) : [];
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

function explainNoNetwork(pods: Pod[], message: string): Finding {
  const evidence = message ? [{ source: 'the Node', lines: [message] }] : [];
  if (pods.length > 0) {
    const remedies = [
      advice("Check that the add-on writes to the runtime's CNI directories."),
      inspect('nodeboot', 'doctor'),
    ];
    return warningFinding('cni-not-working', "The add-on's pod has started, but the node has no pod network from it.", {
      evidence,
      remedies,
    });
  }
  const remedies = [
    advice('Check that its manifests have a DaemonSet, and that this selects the node and tolerates its taints.'),
  ];
  return warningFinding('cni-not-installed', "The pod network's add-on has no pod on this node.", {
    evidence,
    remedies,
  });
}

/** Until the Node is Ready, and with an add-on also until that has taken over from any bridge. */
export async function waitForPodNetwork(
  context: NodeContext,
  { addOn, isBridge }: { addOn?: AddOn; isBridge: boolean },
): Promise<void> {
  const view = await viewOf(context);
  const { api, nodeName } = view;
  await waitForPods(context, view, 'the pod network', async () => {
    const [node, all] = await Promise.all([api.get<Node>(nodeRef(nodeName)), isBridge ? [] : localPods(api, nodeName)]);
    const pods = all.filter((pod) => isPodOf(addOn, pod));
    // An add-on's other pods may exit a few times, until the network is there.
    const essential = pods.filter(
      ({ metadata, spec }) => mountsCniConfig(spec) || metadata?.ownerReferences?.[0]?.kind === 'DaemonSet',
    );
    const { status, message = '' } = readyCondition(node);
    const isUp = status === 'True' && essential.every(isReady);
    // Another configuration may make the Node Ready before the add-on has a pod.
    const hasPod = essential.length > 0 || !addOn;
    const isDone = isUp && (isBridge || (hasPod && (await hasLeftBridge(context))));
    const progress = essential.every(isReady) && hasPod ? 'the Node is not Ready yet' : 'its pod is starting';
    const notReady = warningFinding('node-not-ready', `The Node ${nodeName} is not Ready: ${message}`, {
      remedies: [inspect('nodeboot', 'doctor')],
    });
    return {
      isDone,
      progress,
      pods,
      essential,
      otherwise: async () => (isBridge ? notReady : explainNoNetwork(essential, status === 'True' ? '' : message)),
    };
  });
}

async function hasLeftBridge(context: NodeContext): Promise<boolean> {
  const { hasBridge, other } = await cniConfigsOf(context);
  return !hasBridge || other !== undefined;
}

/** Until cluster DNS resolves a name at its Service address. Returns the reason if that cannot be seen yet. */
export async function waitForDns(context: NodeContext): Promise<string | undefined> {
  const view = await viewOf(context);
  const { host, api } = view;
  const { dnsDomain } = context.settings.cluster.networking;
  const address = (await api.get<Service>(systemRef('Service', 'kube-dns')))?.spec?.clusterIP;
  if (!address) return 'the cluster has no Service kube-dns';
  if (await awaitsCloudProvider(view)) return 'the cloud provider has not initialized the Node yet';
  const resolves = async (): Promise<boolean> =>
    !(
      (await host.network
        .resolveAt(address, `kubernetes.default.svc.${dnsDomain}`, QUERY_TIMEOUT_MS)
        .catch(caught(ConnectionError))) instanceof ConnectionError
    );
  await waitForPods(context, { ...view, dnsIsDown: true }, 'cluster DNS', async () => {
    const pods = (await api.list<Pod>(SYSTEM_PODS, { labelSelector: 'k8s-app=kube-dns' })).filter(
      ({ metadata }) => !metadata?.deletionTimestamp,
    );
    const isUp = pods.some(isReady);
    const progress = isUp ? 'it does not answer yet' : 'CoreDNS is starting';
    const otherwise = async (): Promise<Finding | undefined> => (await examineDns(view, dnsDomain)).finding;
    return { isDone: isUp && (await resolves()), progress, pods, essential: isUp ? [] : pods, otherwise };
  });
  return undefined;
}
