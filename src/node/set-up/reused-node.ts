import type { Node } from 'kubernetes-types/core/v1';
import { taintText } from '../../../templates/kubelet-flags.ts';
import { registeredTaints } from '../../diagnosis/checks/registration.ts';
import type { KubeClient } from '../../kube/client.ts';
import { nodeRef } from '../../kube/resources.ts';
import { isControlPlane } from '../../model/config.ts';
import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { kubeconfigPath } from '../../model/paths.ts';
import { command } from '../../model/remedy.ts';
import type { NodeContext } from '../context.ts';

/** Controllers add and remove these by themselves. */
const MANAGED_TAINT = /^node\.(cloudprovider\.)?kubernetes\.io\//;

/** A kubelet that finds its Node leaves the taints and a cordon as they are, and a worker may not change them. */
export async function checkReusedNode(context: NodeContext, api: KubeClient): Promise<Finding[]> {
  const { host, settings, resuming } = context;
  const { name, taints } = settings.node;
  const node = await api.get<Node>(nodeRef(name));
  if (!node) return [];
  const present = (node.spec?.taints ?? []).map(taintText);
  const ofKubelet = await registeredTaints({ ...context, ...settings, cluster: settings });
  const wanted = [...new Set([...taints.map(taintText), ...ofKubelet])];
  // A control plane sets those of its settings through the API.
  const missing = (isControlPlane(settings) ? ofKubelet : wanted).filter((taint) => !present.includes(taint));
  const reused = `The cluster already has a Node ${name}, which this host takes over`;
  if (missing.length > 0) {
    const cause = `${reused}. It lacks the taint ${missing.join(', ')}, which a kubelet sets only on a new Node.`;
    const taint = command('Or add the taint:', 'kubectl', 'taint', '--overwrite', 'node', name, ...missing);
    const remedies = [command('On a control plane, delete the old Node:', 'kubectl', 'delete', 'node', name), taint];
    // The Node may be from an earlier attempt, and a controller may have removed a start-up taint since.
    const isOwn = resuming && (await host.files.exists(kubeconfigPath('kubelet')));
    return [(isOwn ? warningFinding : errorFinding)('node-reused', cause, { check: 'NodeReused', remedies })];
  }
  if (resuming) return [];
  const others = present.filter((taint) => !wanted.includes(taint) && !MANAGED_TAINT.test(taint));
  const kept = [...(node.spec?.unschedulable ? ['its cordon'] : []), ...others.map((taint) => `the taint ${taint}`)];
  const uncordon = command('To let pods run on it, on a control plane:', 'kubectl', 'uncordon', name);
  const cause = `${reused}, with ${[...kept, 'any labels that it has'].join(' and ')}.`;
  return [warningFinding('node-reused', cause, { remedies: node.spec?.unschedulable ? [uncordon] : [] })];
}
