import type { Context } from '../host/context.ts';
import { KubeClient } from '../kube/client.ts';
import { isControlPlane, type ControlPlaneSettings } from '../model/config.ts';
import { refused } from '../model/failure.ts';
import { KUBELET_FLAGS_ENV } from '../model/paths.ts';
import { advice } from '../model/remedy.ts';
import { refuseUnfinishedChange, refuseUnfinishedReset } from '../node/set-up/unfinished.ts';
import {
  currentSettings,
  ownClient,
  RETRY_MS,
  withoutDerivedFlags,
  type CurrentSettings,
} from '../state/current-settings.ts';
import type { InstalledNode } from '../state/installed-node.ts';
import type { ChangeCommand, NodeJournal } from '../state/journal.ts';
import { lockAndReadState } from '../state/node-state.ts';
import type { Session } from '../state/session.ts';

/** A node that is in use, whether nodeboot or kubeadm made it. */
export interface OpenNode extends CurrentSettings {
  journal: NodeJournal;
  installed: InstalledNode;
  /** The user's own, with which the cluster is asked. */
  kubeconfig?: string;
}

export function requireRoot({ host }: Session): void {
  if (host.machine.uid !== 0) throw refused('not-root', "Only root can read and change a node's files.");
}

/** Takes the lock. `command` is the change that is to be made, which no unfinished one of another kind may precede. */
export async function openNode(
  session: Session,
  { command, kubeconfig, duringReset }: { command?: ChangeCommand; kubeconfig?: string; duringReset?: boolean } = {},
): Promise<OpenNode> {
  requireRoot(session);
  const state = await lockAndReadState(session);
  const { journal, node: installed, status } = state;
  if (!duringReset) refuseUnfinishedReset(state);
  if (command) refuseUnfinishedChange(state, command);
  if (!installed) throw refused('not-a-node', 'This host is not a Kubernetes node.');
  if (command && status === 'unfinished') {
    const begun = journal.data.run?.command;
    throw refused('change-unfinished', `The ${begun} of this node has not finished.`, {
      remedies: [advice(`Run \`nodeboot ${begun}\` again first. It takes a corrected configuration too.`)],
    });
  }
  const { settings: current, ...read } = await currentSettings(session, installed, journal, kubeconfig);
  // The kubelet's files are the operator's to edit, and tell where its runtime and its certificates really are.
  const isInFiles = await session.host.files.exists(KUBELET_FLAGS_ENV);
  const ofKubelet = {
    kubeletExtraArgs: withoutDerivedFlags(installed.kubeletArguments),
    criSocket: installed.criSocket,
  };
  const node = { ...current.node, ...(isInFiles && ofKubelet), ignorePreflightErrors: [] };
  return { ...read, journal, installed, kubeconfig, settings: { ...current, node } };
}

/** For the reads that decide on a change. They are tried again for a moment, and then fail, in a preview too. */
export function liveClient(context: Context, { installed, kubeconfig }: OpenNode): Promise<KubeClient> {
  return ownClient(context, installed, kubeconfig, RETRY_MS);
}

export function requireControlPlane({ settings }: OpenNode, command: string, instead?: string): ControlPlaneSettings {
  if (isControlPlane(settings)) return settings;
  throw refused('node-has-other-role', `\`nodeboot ${command}\` runs on a control plane, and this node is a worker.`, {
    remedies: instead ? [advice(instead)] : [],
  });
}
