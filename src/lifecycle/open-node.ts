import { readKubeconfig } from '../kube/access.ts';
import { KubeClient } from '../kube/client.ts';
import { isControlPlane, type ControlPlaneSettings, type NodeSettings, type Origin } from '../model/config.ts';
import { milliseconds } from '../model/duration.ts';
import { refused } from '../model/failure.ts';
import { kubeconfigPath } from '../model/paths.ts';
import { advice } from '../model/remedy.ts';
import { adminClient } from '../node/admin-api.ts';
import type { ApiContext } from '../node/context.ts';
import { createNodeContext } from '../node/create-context.ts';
import { currentSettings, extraKubeletArguments, type CurrentSettings } from '../node/current-settings.ts';
import type { InstalledNode } from '../node/installed-node.ts';
import type { ChangeCommand, NodeJournal } from '../node/journal.ts';
import type { Session } from '../node/session.ts';
import { takeStock } from '../node/set-up/stock.ts';
import { refuseUnfinishedChange, refuseUnfinishedReset } from '../node/set-up/unfinished.ts';

/** A node that is in use, whether nodeboot or kubeadm made it. */
export interface OpenNode {
  journal: NodeJournal;
  installed: InstalledNode;
  settings: NodeSettings;
  source: CurrentSettings['source'];
}

export function requireRoot({ host }: Session): void {
  if (host.machine.uid !== 0) throw refused('not-root', "Only root can read and change a node's files.");
}

/** Takes the lock. `command` is the change that is to be made, which no unfinished one of another kind may precede. */
export async function openNode(
  session: Session,
  { command, kubeconfig }: { command?: ChangeCommand; kubeconfig?: string } = {},
): Promise<OpenNode> {
  requireRoot(session);
  const stock = await takeStock(session);
  const { journal, node: installed, standing } = stock;
  refuseUnfinishedReset(stock);
  if (command) refuseUnfinishedChange(stock, command);
  if (!installed) throw refused('not-a-node', 'This host is not a Kubernetes node.');
  if (command && standing === 'unfinished') {
    const begun = journal.data.run?.command;
    throw refused('change-unfinished', `The ${begun} of this node has not finished.`, {
      remedies: [advice(`Run \`nodeboot ${begun}\` again first. It takes a corrected configuration too.`)],
    });
  }
  const { source, ...current } = await currentSettings(session, installed, journal, kubeconfig);
  // The flags file is the operator's to edit, and kubeadm's upgrades keep what it holds.
  const node = { ...current.node, kubeletExtraArgs: extraKubeletArguments(installed), ignorePreflightErrors: [] };
  return { journal, installed, source, settings: { ...current, node } };
}

export function requireControlPlane({ settings }: OpenNode, command: string, instead?: string): ControlPlaneSettings {
  if (isControlPlane(settings)) return settings;
  throw refused('node-has-other-role', `\`nodeboot ${command}\` runs on a control plane, and this node is a worker.`, {
    remedies: instead ? [advice(instead)] : [],
  });
}

export interface Aim {
  settings: NodeSettings;
  origins: Origin[];
  kubeconfig?: string;
}

/** The context in which this node converges on other settings. Its client follows the kubeconfigs as they change. */
export async function contextFor(
  session: Session,
  { journal }: { journal: NodeJournal },
  { settings, origins, kubeconfig }: Aim,
): Promise<ApiContext> {
  const resuming = journal.data.change !== undefined;
  const base = await createNodeContext(session, { settings, origins, journal, owner: 'settings', resuming });
  const { host } = base;
  return {
    ...base,
    async api() {
      if (isControlPlane(settings)) return adminClient(session, settings, { kubeconfig });
      const access = await readKubeconfig(host.files, kubeconfig ?? kubeconfigPath('kubelet'));
      return new KubeClient(session, access, { timeoutMs: milliseconds(settings.timeouts.kubernetesAPICall) });
    },
  };
}
