// Whether the pod network works on this node.
import type { DaemonSet } from 'kubernetes-types/apps/v1';
import type { Node, Pod } from 'kubernetes-types/core/v1';
import { queryRuntime } from '../../cri/client.ts';
import { checkCniPlugins } from '../../diagnosis/checks/programs.ts';
import { readyCondition } from '../../diagnosis/cluster/nodes.ts';
import { STEADY_MS } from '../../diagnosis/workloads/starting.ts';
import type { KubeClient } from '../../kube/client.ts';
import { nodeRef } from '../../kube/resources.ts';
import { isPodOf, mountsCniConfig, type AddOn, type AddOnObject } from '../../model/add-on.ts';
import { Failure } from '../../model/failure.ts';
import { warningFinding, type Finding } from '../../model/finding.ts';
import { advice, inspect } from '../../model/remedy.ts';
import type { NodeContext } from '../context.ts';
import { cniConfigsOf } from './bridge.ts';
import { livePods, localPods } from './status.ts';
import { isReady, viewOf, waitForPods } from './wait.ts';

const GENERATION = 'deprecated.daemonset.template.generation';
const MAX_NEW_PODS = 20;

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

/** The pods of a DaemonSet's present template, on any node. One that works shows that the rest of a rollout will too. */
async function rolloutOf(api: KubeClient, { object }: AddOnObject): Promise<{ works: boolean; pods: Pod[] }> {
  const { name, namespace = 'default' } = object.metadata;
  const { metadata, spec, status } =
    (await api.get<DaemonSet>({ apiVersion: 'apps/v1', kind: 'DaemonSet', namespace, name })) ?? {};
  if ((status?.observedGeneration ?? 0) < (metadata?.generation ?? 1)) return { works: false, pods: [] };
  if (status?.desiredNumberScheduled === 0 || spec?.updateStrategy?.type === 'OnDelete')
    return { works: true, pods: [] };
  const labels = { ...spec?.selector.matchLabels, 'pod-template-generation': metadata?.annotations?.[GENERATION] };
  const labelSelector = Object.entries(labels)
    .map((pair) => pair.join('='))
    .join();
  const pods = await livePods(api, { labelSelector, limit: MAX_NEW_PODS }, namespace);
  return { works: pods.some(isReady), pods };
}

export async function waitForBridge(context: NodeContext): Promise<void> {
  const view = await viewOf(context);
  await waitForPods(context, view, 'the pod network', async () => {
    const { status, message } = readyCondition(await view.api.get<Node>(nodeRef(view.nodeName)));
    const otherwise = async (): Promise<Finding> =>
      warningFinding('node-not-ready', `The Node ${view.nodeName} is not Ready: ${message}`, {
        remedies: [inspect('nodeboot', 'doctor')],
      });
    return { isDone: status === 'True', progress: 'the Node is not Ready yet', pods: [], essential: [], otherwise };
  });
}

/** Until the Node is Ready with the add-on's network. Without `addOn`, its pods are known by what they mount. */
export async function waitForAddOn(context: NodeContext, addOn?: AddOn): Promise<void> {
  const view = await viewOf(context);
  const { api, nodeName } = view;
  const daemonSets = addOn?.objects.filter(({ object }) => object.kind === 'DaemonSet') ?? [];
  // An add-on's other pods may exit a few times, until the network is there.
  const isEssential = (pod: Pod): boolean =>
    daemonSets.length > 0 ? isPodOf(daemonSets, pod) : mountsCniConfig(pod.spec);
  let lastDownMs = -Infinity;
  await waitForPods(context, view, 'the pod network', async () => {
    const [node, all, rollouts] = await Promise.all([
      api.get<Node>(nodeRef(nodeName)),
      localPods(api, nodeName),
      Promise.all(daemonSets.map((one) => rolloutOf(api, one))),
    ]);
    const here = all.filter(isEssential);
    const essential = [
      ...here,
      ...rollouts.flatMap(({ works, pods }) => (works ? [] : pods)).filter(({ spec }) => spec?.nodeName !== nodeName),
    ];
    const pods = [...essential, ...all.filter((pod) => !here.includes(pod) && isPodOf(addOn?.objects ?? [], pod))];
    const { status, message = '' } = readyCondition(node);
    // Another configuration may make the Node Ready before the add-on has a pod.
    const runs = (here.length > 0 || !addOn) && here.every(isReady) && rollouts.every(({ works }) => works);
    const nowMs = context.host.clock.elapsed();
    if (!runs) lastDownMs = nowMs;
    const isSteady = nowMs - lastDownMs >= STEADY_MS;
    const isDone = isSteady && status === 'True' && (await hasLeftBridge(context));
    const otherwise = async (): Promise<Finding> => explainNoNetwork(here, status === 'True' ? '' : message);
    return {
      isDone,
      progress: isSteady ? 'the Node is not Ready yet' : 'its pod is starting',
      pods,
      essential,
      otherwise,
    };
  });
  // The runtime calls its network ready without looking for the plugins, and a joining node may have no pod that needs them.
  const missing = await checkCniPlugins({ host: context.host, runtime: () => queryRuntime(context.cri) });
  if (missing.length > 0)
    throw new Failure(
      'failed',
      missing.map((finding) => ({ ...finding, severity: 'error' })),
    );
}

async function hasLeftBridge(context: NodeContext): Promise<boolean> {
  const { hasBridge, other } = await cniConfigsOf(context);
  return !hasBridge || other !== undefined;
}
