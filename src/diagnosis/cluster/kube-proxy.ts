// Why a new node has no kube-proxy pod. A cluster may do without it, so there need not be a reason.
import type { DaemonSet } from 'kubernetes-types/apps/v1';
import type { Node, Pod } from 'kubernetes-types/core/v1';
import { kubeProxyDaemonSet } from '../../../templates/kube-proxy.ts';
import { collectionPath, nodeRef, SYSTEM_PODS, systemRef } from '../../kube/resources.ts';
import { addressAt } from '../../model/addresses.ts';
import type { NodeSettings } from '../../model/config.ts';
import { errorFinding, type Finding } from '../../model/finding.ts';
import { kubeconfigPath } from '../../model/paths.ts';
import { advice, inspect } from '../../model/remedy.ts';
import type { ClusterView } from '../workloads/cluster-view.ts';
import { listEvents } from '../workloads/events.ts';
import { explainNotCreated } from '../workloads/not-running.ts';
import { explainAdmission } from './admission.ts';
import { adminKubectl } from './kubectl.ts';
import { repeatRequest } from './request.ts';
import { connectionErrorAt } from './services.ts';

export function explainNoKubeProxy(view: ClusterView, settings: NodeSettings): Promise<Finding | undefined> {
  return view.scope === 'cluster' ? fromDaemonSet(view) : fromDryRun(view, settings);
}

async function fromDaemonSet(view: ClusterView): Promise<Finding | undefined> {
  const daemonSet = await view.api.get<DaemonSet>(systemRef('DaemonSet', 'kube-proxy', 'apps/v1'));
  if (!daemonSet) return undefined;
  const events = await listEvents(view, `involvedObject.uid=${daemonSet.metadata?.uid}`);
  const [refusal] = await explainNotCreated(view, events);
  if (refusal) {
    const message = refusal.evidence[0]?.lines[0] ?? '';
    const denial = await explainAdmission('The cluster cannot create a kube-proxy pod', message, view.api);
    return { ...(denial ?? refusal), evidence: refusal.evidence };
  }
  if (daemonSet.status?.observedGeneration) return undefined;
  const cause = 'The controller manager has not acted on the DaemonSet kube-system/kube-proxy.';
  return errorFinding('workload-not-created', cause, {
    remedies: [
      advice('Check that its --controllers include daemonset, and read its log.'),
      inspect(...adminKubectl('-n', 'kube-system', 'logs', '-l', 'component=kube-controller-manager')),
    ],
  });
}

/** A kubelet may not read DaemonSets or events. It may create a mirror pod, which admission treats like any other. */
async function fromDryRun(view: ClusterView, settings: NodeSettings): Promise<Finding | undefined> {
  const { host, api, nodeName } = view;
  const [node, pods] = await Promise.all([
    api.get<Node>(nodeRef(nodeName)),
    api.list<Pod>({ apiVersion: 'v1', kind: 'Pod' }, { fieldSelector: `spec.nodeName=${nodeName}`, limit: 1 }),
  ]);
  const { containers = [], volumes = [], ...rest } = kubeProxyDaemonSet(settings).spec?.template.spec ?? {};
  const owner = { apiVersion: 'v1', kind: 'Node', name: nodeName, uid: node?.metadata?.uid, controller: true };
  // A mirror pod may refer to no ServiceAccount or ConfigMap.
  const object = {
    metadata: { name: 'kube-proxy', annotations: { 'kubernetes.io/config.mirror': '' }, ownerReferences: [owner] },
    spec: {
      ...rest,
      nodeName,
      containers,
      serviceAccountName: undefined,
      volumes: volumes.map(({ name, hostPath }) => (hostPath ? { name, hostPath } : { name, emptyDir: {} })),
    },
  };
  const caller = { host, api, kubeconfig: kubeconfigPath('kubelet'), title: 'The cluster' };
  const request = { action: 'create a kube-proxy pod', path: collectionPath(SYSTEM_PODS) };
  const { problem } = await repeatRequest(caller, { ...request, write: { method: 'POST', object } });
  if (pods.length > 0 || !problem || !['admission-denied', 'webhook-unreachable'].includes(problem.id))
    return undefined;
  return (await connectionErrorAt(host, addressAt(settings.cluster.networking.serviceSubnet, 1))) && problem;
}
