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

/** A running node, set up by nodeboot or kubeadm. */
export interface OpenNode extends CurrentSettings {
  journal: NodeJournal;
  installed: InstalledNode;
  /** From `--kubeconfig`. */
  kubeconfig?: string;
}

export const MISSING_CONFIG = 'The kubeadm-config and kubelet-config ConfigMaps were not found in the cluster.';

export function requireRoot({ host }: Session): void {
  if (host.machine.uid !== 0) throw refused('not-root', "Only root can read and change a node's files.");
}

/** Takes the lock and reads the node. With `command`, refuses if a change by another command is unfinished. */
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
      remedies: [advice(`Run \`nodeboot ${begun}\` again first. You can pass it a corrected configuration.`)],
    });
  }
  const { settings: current, ...read } = await currentSettings(session, installed, journal, kubeconfig);
  // The user may have edited the kubelet's files, so they have the actual CRI socket and certificate paths.
  const isInFiles = await session.host.files.exists(KUBELET_FLAGS_ENV);
  const fromKubelet = {
    kubeletExtraArgs: withoutDerivedFlags(installed.kubeletArguments),
    criSocket: installed.criSocket,
  };
  const node = { ...current.node, ...(isInFiles && fromKubelet), ignorePreflightErrors: [] };
  return { ...read, journal, installed, kubeconfig, settings: { ...current, node } };
}

/** A client for the reads that a change depends on. It retries briefly and then fails, in a dry run too. */
export function liveClient(context: Context, { installed, kubeconfig }: OpenNode): Promise<KubeClient> {
  return ownClient(context, installed, kubeconfig, RETRY_MS);
}

export function requireControlPlane({ settings }: OpenNode, command: string, instead?: string): ControlPlaneSettings {
  if (isControlPlane(settings)) return settings;
  throw refused(
    'node-has-other-role',
    `\`nodeboot ${command}\` must run on a control-plane node, but this node is a worker.`,
    {
      remedies: instead ? [advice(instead)] : [],
    },
  );
}
