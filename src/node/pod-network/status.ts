import type { Pod } from 'kubernetes-types/core/v1';
import type { KubeClient, ListOptions } from '../../kube/client.ts';
import { podNetworkOf } from '../../model/config.ts';
import { infoFinding } from '../../model/finding.ts';
import { attemptRead } from '../../model/read.ts';
import { advice } from '../../model/remedy.ts';
import type { NodeContext } from '../context.ts';

/** Without those that are being deleted. */
export async function livePods(api: KubeClient, options: ListOptions, namespace?: string): Promise<Pod[]> {
  const pods = await api.list<Pod>({ apiVersion: 'v1', kind: 'Pod', namespace }, options);
  return pods.filter(({ metadata }) => !metadata?.deletionTimestamp);
}

export function localPods(api: KubeClient, nodeName: string): Promise<Pod[]> {
  return livePods(api, { fieldSelector: `spec.nodeName=${nodeName}` });
}

/** Undefined if the runtime does not respond. */
export async function hasPodNetwork({ cri }: NodeContext): Promise<boolean | undefined> {
  const { value } = await attemptRead(() => cri.status());
  return value?.networkReady?.status;
}

export async function notePodNetwork(context: NodeContext): Promise<void> {
  if (podNetworkOf(context.settings) || (await hasPodNetwork(context)) !== false) return;
  const { podSubnet } = context.settings.cluster.networking;
  const range = podSubnet ? `for the pod range ${podSubnet}` : 'that has its own pod range, since none was given';
  context.report(
    infoFinding('pod-network-absent', 'This node has no pod network yet, so it is NotReady. That is expected.', {
      remedies: [
        advice(`Unless the cluster has one, install a CNI add-on (such as Calico, Cilium or Flannel) ${range}.`),
      ],
    }),
  );
}
