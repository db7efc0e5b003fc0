import { installedKubeletVersion } from '../../config/kubelet-version.ts';
import type { UpgradeConfiguration } from '../../config/load-upgrade.ts';
import type { Context } from '../../host/context.ts';
import type { NodeSettings, Origin } from '../../model/config.ts';
import { infoFinding } from '../../model/finding.ts';
import { releaseOf } from '../../model/releases.ts';
import { minorOf } from '../../model/version.ts';
import { flagsUnknownToKubelet } from './kubelet-flags.ts';

export interface LoadedUpgrade {
  upgrade: UpgradeConfiguration;
  origins: Origin[];
}

/** A node's settings at another version, without what that version refuses. */
export async function upgradedSettings(
  { host, report }: Context,
  current: NodeSettings,
  kubernetesVersion: string,
  { upgrade, origins }: LoadedUpgrade,
): Promise<NodeSettings> {
  const { featureGates: knownGates, removedKubeletFlags } = releaseOf(kubernetesVersion);
  // The table knows ahead of the new kubelet's install, and that kubelet itself knows what the table lacks.
  const isInstalled = minorOf((await installedKubeletVersion(host)) ?? 'v0.0.0') === minorOf(kubernetesVersion);
  const refused = [
    ...removedKubeletFlags,
    ...(isInstalled ? await flagsUnknownToKubelet(host, current.node.kubeletExtraArgs) : []),
  ];
  const keep = (what: string, isKnown: boolean): boolean => {
    if (!isKnown)
      report(infoFinding('upgrade-drops-setting', `${kubernetesVersion} has no ${what}, so it is dropped.`));
    return isKnown;
  };
  const gates = Object.entries(current.cluster.featureGates ?? {}).filter(([gate]) =>
    keep(`feature gate ${gate}`, gate in knownGates),
  );
  const kubeletExtraArgs = current.node.kubeletExtraArgs.filter(({ name }) =>
    keep(`kubelet flag --${name}`, !refused.includes(name)),
  );
  const given = Object.entries(upgrade.timeouts).filter(([name]) =>
    origins.some(({ field }) => field === `timeouts.${name}`),
  );
  const { ignorePreflightErrors, imagePullPolicy, imagePullSerial } = upgrade;
  return {
    ...current,
    cluster: {
      ...current.cluster,
      kubernetesVersion,
      featureGates: gates.length > 0 ? Object.fromEntries(gates) : undefined,
    },
    node: { ...current.node, kubeletExtraArgs, ignorePreflightErrors, imagePullPolicy, imagePullSerial },
    patchesDirectory: upgrade.patches?.directory ?? current.patchesDirectory,
    timeouts: { ...current.timeouts, ...Object.fromEntries(given) },
  };
}
