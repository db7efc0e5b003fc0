import type { Context } from '../../host/context.ts';
import type { NodeSettings, Origin } from '../../model/config.ts';
import { refused, type Failure } from '../../model/failure.ts';
import { advice } from '../../model/remedy.ts';
import { currentSettings } from '../../state/current-settings.ts';
import type { SetupCommand } from '../../state/journal.ts';
import type { NodeState } from '../../state/node-state.ts';

/** Flags do not count, since they cover only a few fields and leave the rest at their defaults. */
export function hasClusterFile(origins: Origin[]): boolean {
  return origins.some(({ kind, where }) => kind === 'ClusterConfiguration' && !where.startsWith('--'));
}

export function settingsUnknown(command: SetupCommand): Failure {
  const other =
    command === 'init'
      ? "give the cluster's configuration with --config"
      : "add the cluster's join command: its address and a token, or --discovery-file";
  return refused(
    'settings-unknown',
    "The cluster's stored configuration cannot be read, and using defaults instead could undo the node's settings.",
    { remedies: [advice(`Run this again once the API server is reachable, or ${other}.`)] },
  );
}

/** The node's settings, from its cluster or its journal. If neither has them, `given` is required. */
export async function knownSettings(
  context: Context,
  { node, journal }: NodeState,
  command: SetupCommand,
  given?: NodeSettings,
): Promise<NodeSettings> {
  const { source, settings: current } = await currentSettings(context, node, journal);
  if (source !== 'files') return current;
  if (!given) throw settingsUnknown(command);
  const { kubernetesVersion } = current.cluster;
  return { ...current, cluster: { ...given.cluster, kubernetesVersion }, kubelet: given.kubelet, proxy: given.proxy };
}
