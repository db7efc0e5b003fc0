import type { Node } from 'kubernetes-types/core/v1';
import type { Context } from '../../host/context.ts';
import { nodeRef } from '../../kube/resources.ts';
import { refused, type Failure } from '../../model/failure.ts';
import type { Evidence } from '../../model/finding.ts';
import { JOURNAL_FILE } from '../../model/paths.ts';
import { attemptRead } from '../../model/read.ts';
import { advice, command } from '../../model/remedy.ts';
import { ownClient, RETRY_MS } from '../../state/current-settings.ts';
import { nodeFilesOn, type InstalledNode } from '../../state/installed-node.ts';
import type { NodeJournal } from '../../state/journal.ts';
import { readStoredSettings } from '../../state/stored-settings.ts';
import { readyCondition } from '../readiness.ts';

export interface UnmanagedNode {
  /** `unknown` had a working kubelet once, and its cluster cannot be asked now. */
  kind: 'working' | 'debris' | 'unknown';
  description: string;
}

/** kubeadm points kubelet.conf at the rotating certificate only near its end, after all that a node needs. */
async function wasFinalised({ host }: Context): Promise<boolean> {
  const kubeconfig = (await host.files.read('/etc/kubernetes/kubelet.conf')) ?? '';
  const [, pem] = /^\s*client-certificate: (\S+)/m.exec(kubeconfig) ?? [];
  return pem !== undefined && host.files.exists(pem);
}

/** Tells a node of a working cluster from the debris of an attempt, by asking the cluster. */
export async function describeUnmanaged(
  context: Context,
  node: InstalledNode,
  retryMs = RETRY_MS,
): Promise<UnmanagedNode> {
  const role = node.role === 'worker' ? 'worker' : 'control plane';
  const { value: seen } = await attemptRead(async () => {
    const api = await ownClient(context, node, undefined, retryMs);
    const [stored, object] = await Promise.all([readStoredSettings(api), api.get<Node>(nodeRef(node.name))]);
    return { stored, object };
  });
  if (seen?.stored && seen.object) {
    const { clusterName, kubernetesVersion } = seen.stored.cluster;
    const state = readyCondition(seen.object).status === 'True' ? 'Ready' : 'NotReady';
    const cluster = `the working cluster "${clusterName}" (${kubernetesVersion}, at ${node.server})`;
    return { kind: 'working', description: `${node.name}, a ${state} ${role} of ${cluster}` };
  }
  if (!seen && (await wasFinalised(context))) {
    return { kind: 'unknown', description: `a ${role} whose cluster, at ${node.server}, does not answer it` };
  }
  const why = seen ? 'its cluster answers, but was never completed or does not know it' : 'no API server answers it';
  return { kind: 'debris', description: `the debris of an unfinished ${role}: ${why}` };
}

export async function refuseUnmanaged(
  { host }: Context,
  journal: NodeJournal,
  foreign: UnmanagedNode,
  differences: Evidence[],
): Promise<Failure> {
  const why =
    journal.condition === 'damaged'
      ? `The journal, ${JOURNAL_FILE}, is damaged.`
      : 'No journal tells of it: kubeadm made it, or the journal was lost.';
  return refused('node-not-ours', `This host is ${foreign.description}. ${why} Nothing was changed.`, {
    evidence: [{ source: 'on this host', lines: await nodeFilesOn(host.files) }, ...differences],
    remedies: [
      advice(
        foreign.kind === 'working'
          ? 'Add --adopt to take it over as it is.'
          : 'Add --adopt to go on from what is there, with this configuration.',
      ),
      command('Or start afresh, losing what it holds:', 'nodeboot', 'reset'),
    ],
  });
}
