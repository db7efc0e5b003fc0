import type { Node, NodeCondition } from 'kubernetes-types/core/v1';
import { collectionPath, nodeRef, NODES } from '../../kube/resources.ts';
import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { digList, tryParseJson } from '../../model/json.ts';
import { advice, command } from '../../model/remedy.ts';
import { readStoredSettings } from '../../state/stored-settings.ts';
import type { ClusterView } from '../workloads/cluster-view.ts';
import { checkPodsOf } from '../workloads/traffic.ts';
import { adminKubectl } from './kubectl.ts';
import { askKubelet } from './kubelet-api.ts';
import { ALLOCATION_MS, explainNoPodRange, hasFullAddOn, lacksPodRange } from './pod-range.ts';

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

/** The Nodes that are not Ready, and whether the kubelets and pods of some that are can be reached. */
export async function examineOtherNodes(view: ClusterView): Promise<Finding[]> {
  const all = await listNodes(view);
  const some = (isReady: boolean): string[] =>
    all.flatMap((one) => (one.isReady === isReady && one.name !== view.nodeName ? one.name : [])).slice(0, MAX_ASKED);
  const hasPodNetwork = all.some(({ isReady }) => isReady);
  const findings = await Promise.all([
    ...some(false).map(async (name) => explainNotReady(view, await view.api.get<Node>(nodeRef(name)), hasPodNetwork)),
    ...some(true).map(async (name) => (await askKubelet(view, name)).problem),
    ...some(true).map((name) => checkPodsOf(view, name)),
    ...some(true).map(async (name) => explainPressure(await view.api.get<Node>(nodeRef(name)))),
    ...[...some(false), ...some(true)].map((name) => checkPodRange(view, name)),
  ]);
  return findings.filter((finding) => finding !== undefined);
}

export function pressuresOf(node: Node | undefined): string[] {
  const conditions = node?.status?.conditions ?? [];
  return conditions.flatMap(({ type, status }) => (type.endsWith('Pressure') && status === 'True' ? type : []));
}

function explainPressure(node: Node | undefined): Finding | undefined {
  const [name, pressures] = [node?.metadata?.name, pressuresOf(node).join(' and ')];
  const cause = `The Node ${name} reports ${pressures}, so its kubelet evicts pods and admits no new ones.`;
  const remedies = [advice(`Run nodeboot doctor on ${name}.`)];
  return pressures ? errorFinding('node-pressure', cause, { remedies }) : undefined;
}

export async function checkPodRange(view: ClusterView, name: string): Promise<Finding | undefined> {
  const node = await view.api.get<Node>(nodeRef(name));
  const ageMs = view.host.clock.now() - Date.parse(node?.metadata?.creationTimestamp ?? '');
  if (!node || node.spec?.podCIDR || node.spec?.providerID) return undefined;
  const cluster = (await readStoredSettings(view.api))?.cluster;
  if (!cluster || !lacksPodRange(node, cluster) || hasFullAddOn(await view.localPods())) return undefined;
  if (ageMs < ALLOCATION_MS) {
    await view.host.clock.sleep(ALLOCATION_MS - Math.max(ageMs, 0));
    if ((await view.api.get<Node>(nodeRef(name)))?.spec?.podCIDR) return undefined;
  }
  return explainNoPodRange(node, cluster, await view.localPods());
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
