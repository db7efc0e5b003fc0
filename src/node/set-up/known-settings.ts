import type { Context } from '../../host/context.ts';
import type { NodeSettings, Origin } from '../../model/config.ts';
import { refused, type Failure } from '../../model/failure.ts';
import { advice } from '../../model/remedy.ts';
import { currentSettings } from '../../state/current-settings.ts';
import type { SetupCommand } from '../../state/journal.ts';
import type { NodeState } from '../../state/node-state.ts';

/** Flags do not count: the few that there are leave all the rest to defaults. */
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
    "This node's cluster does not give its stored configuration, and defaults in its place could undo the node's settings.",
    { remedies: [advice(`Run this again once the API server answers, or ${other}.`)] },
  );
}

/** The node's settings, from its cluster or its journal. Where neither tells, only `given` can stand in. */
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
