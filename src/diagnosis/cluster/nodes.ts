import type { Node, NodeCondition } from 'kubernetes-types/core/v1';
import { collectionPath, nodeRef, NODES } from '../../kube/resources.ts';
import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { digList, tryParseJson } from '../../model/json.ts';
import { advice, command } from '../../model/remedy.ts';
import type { ClusterView } from '../workloads/cluster-view.ts';
import { adminKubectl } from './kubectl.ts';
import { askKubelet } from './kubelet-api.ts';

const MAX_ASKED = 10;
/** A kubelet that has just started reports these for a moment. */
export const STARTING = /may not have completed yet|yet to be successful|CSINode is not yet/;
export const NO_POD_NETWORK = /NetworkPluginNotReady/;
/** A new node takes about this long to get the pod network's DaemonSet running. */
export const NEW_NODE_MS = 120_000;

export function readyCondition(node: Node | undefined): Partial<NodeCondition> {
  return node?.status?.conditions?.find(({ type }) => type === 'Ready') ?? {};
}

/** As `kubectl get nodes` shows them, which is a small part of the objects. */
async function listNodes({ api }: ClusterView): Promise<{ name: string; isReady: boolean }[]> {
  const headers = { accept: 'application/json;as=Table;g=meta.k8s.io;v=v1' };
  const { status, body } = await api.raw(`${collectionPath(NODES)}?includeObject=None`, { headers });
  if (status !== 200) throw new Error(`the API server answers the list of Nodes with HTTP ${status}`);
  return digList(tryParseJson(body), 'rows').map((row) => {
    const [name = '', state = ''] = digList(row, 'cells').map(String);
    return { name, isReady: state.startsWith('Ready') };
  });
}

/** The Nodes that are not Ready, and whether the API server reaches the kubelets of some that are. */
export async function examineOtherNodes(view: ClusterView): Promise<Finding[]> {
  const all = await listNodes(view);
  const some = (isReady: boolean): string[] =>
    all.flatMap((one) => (one.isReady === isReady && one.name !== view.nodeName ? one.name : [])).slice(0, MAX_ASKED);
  const hasPodNetwork = all.some(({ isReady }) => isReady);
  const findings = await Promise.all([
    ...some(false).map(async (name) => explainNotReady(view, await view.api.get<Node>(nodeRef(name)), hasPodNetwork)),
    ...some(true).map(async (name) => (await askKubelet(view, name)).problem),
  ]);
  return findings.filter((finding) => finding !== undefined);
}

function explainNotReady({ host }: ClusterView, node: Node | undefined, hasPodNetwork: boolean): Finding | undefined {
  const { name = '', creationTimestamp = '' } = node?.metadata ?? {};
  const { status, message = '', lastTransitionTime } = readyCondition(node);
  if (!node || status === 'True' || STARTING.test(message) || (NO_POD_NETWORK.test(message) && !hasPodNetwork))
    return undefined;
  const isNew = NO_POD_NETWORK.test(message) && host.clock.now() - Date.parse(creationTimestamp) < NEW_NODE_MS;
  // A cordoned node is usually down on purpose.
  const finding = isNew || node.spec?.unschedulable ? warningFinding : errorFinding;
  return finding('node-not-ready', `The Node ${name} is not Ready: ${message.replace(/\.$/, '')}.`, {
    evidence: [{ source: `Node ${name}`, lines: [`Ready is ${status} since ${lastTransitionTime}`] }],
    remedies: [
      advice(`Run nodeboot doctor on ${name}.`),
      command('If that host is gone for good:', ...adminKubectl('delete', 'node', name)),
    ],
  });
}

/** With an external cloud provider, a Node gets its addresses only once that provider's controller runs. */
export async function awaitsCloudProvider({ api, nodeName }: ClusterView): Promise<boolean> {
  const taints = (await api.get<Node>(nodeRef(nodeName)))?.spec?.taints ?? [];
  return taints.some(({ key }) => key === 'node.cloudprovider.kubernetes.io/uninitialized');
}
