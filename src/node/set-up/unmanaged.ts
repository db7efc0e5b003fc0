import type { Node } from 'kubernetes-types/core/v1';
import { readyCondition } from '../../diagnosis/cluster/nodes.ts';
import type { Context } from '../../host/context.ts';
import { nodeRef } from '../../kube/resources.ts';
import { refused, type Failure } from '../../model/failure.ts';
import type { Evidence } from '../../model/finding.ts';
import { JOURNAL_FILE, kubeconfigPath } from '../../model/paths.ts';
import { attemptRead } from '../../model/read.ts';
import { advice, command } from '../../model/remedy.ts';
import { ownClient, RETRY_MS } from '../../state/current-settings.ts';
import { nodeFilesOn, type InstalledNode } from '../../state/installed-node.ts';
import type { NodeJournal } from '../../state/journal.ts';
import { readStoredSettings } from '../../state/stored-settings.ts';

export interface UnmanagedNode {
  /** `debris`: an incomplete set-up. `unknown`: its kubelet once worked, but its cluster is unreachable. */
  kind: 'working' | 'debris' | 'unknown';
  description: string;
}

/** kubeadm points kubelet.conf at the rotating certificate only after the node is otherwise set up. */
async function wasFinalised({ host }: Context): Promise<boolean> {
  const kubeconfig = (await host.files.read(kubeconfigPath('kubelet'))) ?? '';
  const [, pem] = /^\s*client-certificate: (\S+)/m.exec(kubeconfig) ?? [];
  return pem !== undefined && host.files.exists(pem);
}

/** Queries the cluster to distinguish a working node from the leftover files of a failed set-up. */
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
    return { kind: 'unknown', description: `a ${role} whose cluster, at ${node.server}, is unreachable` };
  }
  const why = seen
    ? 'its API server is reachable, but lacks the stored configuration or this Node'
    : 'its API server is unreachable';
  return { kind: 'debris', description: `a partly set-up ${role}: ${why}` };
}

export async function refuseUnmanaged(
  { host }: Context,
  journal: NodeJournal,
  unmanaged: UnmanagedNode,
  differences: Evidence[],
): Promise<Failure> {
  const why =
    journal.condition === 'damaged'
      ? `nodeboot's state file, ${JOURNAL_FILE}, is damaged.`
      : "nodeboot has no record of it: kubeadm set it up, or nodeboot's state file was lost.";
  return refused('node-not-ours', `This host is ${unmanaged.description}. ${why} Nothing was changed.`, {
    evidence: [{ source: 'on this host', lines: await nodeFilesOn(host.files) }, ...differences],
    remedies: [
      advice(
        unmanaged.kind === 'working'
          ? 'Add --adopt to take it over as it is.'
          : 'Add --adopt to continue from the existing files, with this configuration.',
      ),
      command("Or start over, deleting this node's data:", 'nodeboot', 'reset'),
    ],
  });
}
