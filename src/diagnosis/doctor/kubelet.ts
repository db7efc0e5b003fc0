import type { Node } from 'kubernetes-types/core/v1';
import { nodeRef } from '../../kube/resources.ts';
import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { advice } from '../../model/remedy.ts';
import { READ_KUBELET_LOG } from '../components/component-finding.ts';
import {
  explainKubeletExit,
  explainRefusal,
  kubeletExits,
  kubeletStopped,
  refusalsIn,
} from '../components/kubelet-log.ts';
import type { ClusterView } from '../workloads/cluster-view.ts';
import type { DoctorContext } from './context.ts';

// The pod network has its own finding, and a kubelet that has just started reports the others for a moment.
const EXPECTED_NOT_READY = /NetworkPluginNotReady|may not have completed yet|yet to be successful|CSINode is not yet/;

export async function examineKubelet(context: DoctorContext): Promise<Finding[]> {
  const { init, log } = context;
  const state = await init.state('kubelet');
  const last = kubeletExits(log, state.pid).at(-1);
  if (state.status === 'exiting' || (state.pid === undefined && last?.final)) {
    // One that has just been restarted by hand also counts as exiting, for a moment.
    if (last?.final || state.pid === undefined) return [await explainKubeletExit(context, log, last)];
  }
  if (state.pid === undefined && state.status !== 'running') return [kubeletStopped(state)];
  if (state.enabled) return [];
  return [
    warningFinding('service-not-at-boot', 'The kubelet is running, but does not start at boot.', {
      remedies: [{ kind: 'enable-service', service: 'kubelet' }],
    }),
  ];
}

/** Checks this node's Node object. */
export async function examineNodeObject(context: DoctorContext, { api }: ClusterView): Promise<Finding[]> {
  const { nodeName, log } = context;
  const node = await api.get<Node>(nodeRef(nodeName));
  const refusal = refusalsIn(log).at(-1);
  if (!node) {
    if (refusal) return [await explainRefusal(context, log, refusal)];
    const cause = `The cluster has no Node ${nodeName}. The kubelet registers its Node only at startup.`;
    return [
      errorFinding('kubelet-not-registered', cause, {
        remedies: [{ kind: 'restart-service', service: 'kubelet' }, READ_KUBELET_LOG],
      }),
    ];
  }
  return (node.status?.conditions ?? []).flatMap(({ type, status, message = '' }) => {
    if (type.endsWith('Pressure') && status === 'True') {
      const remedies = [advice('Free up that resource. Until then, the kubelet evicts pods and admits no new ones.')];
      return errorFinding('node-pressure', `The node reports ${type}: ${message}.`, { remedies });
    }
    if (type !== 'Ready' || status === 'True' || EXPECTED_NOT_READY.test(message)) return [];
    const cause = `The Node ${nodeName} is not Ready: ${message.replace(/\.$/, '')}.`;
    return errorFinding('node-not-ready', cause, { remedies: [READ_KUBELET_LOG] });
  });
}
