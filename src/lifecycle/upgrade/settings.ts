import { installedKubeletVersion } from '../../config/kubelet-version.ts';
import type { UpgradeConfiguration } from '../../config/load-upgrade.ts';
import type { Context } from '../../host/context.ts';
import type { Host } from '../../host/host.ts';
import type { Argument, NodeSettings, Origin } from '../../model/config.ts';
import { infoFinding } from '../../model/finding.ts';
import { releaseOf } from '../../model/releases.ts';
import { minorOf } from '../../model/version.ts';

export interface LoadedUpgrade {
  upgrade: UpgradeConfiguration;
  origins: Origin[];
}

/** The flags that the installed kubelet rejects. It parses its flags before it prints its version. */
async function flagsUnknownToKubelet(host: Host, list: Argument[]): Promise<string[]> {
  if (list.length === 0) return [];
  const flags = list.map(({ name, value }) => `--${name}=${value}`);
  const { stderr } = await host.processes.query(['kubelet', ...flags, '--version']);
  const unknown = /unknown flag: --([\w-]+)/.exec(stderr)?.[1];
  const others = list.filter(({ name }) => name !== unknown);
  return unknown && others.length < list.length ? [unknown, ...(await flagsUnknownToKubelet(host, others))] : [];
}

/** A node's settings for another version, without the feature gates and kubelet flags that it rejects. */
export async function upgradedSettings(
  { host, report }: Context,
  current: NodeSettings,
  kubernetesVersion: string,
  { upgrade, origins }: LoadedUpgrade,
): Promise<NodeSettings> {
  const { featureGates: knownGates, removedKubeletFlags } = releaseOf(kubernetesVersion);
  // The release table works before the new kubelet is installed. Once it is, it can report flags that the table misses.
  const isInstalled = minorOf((await installedKubeletVersion(host)) ?? 'v0.0.0') === minorOf(kubernetesVersion);
  const unknown = isInstalled ? await flagsUnknownToKubelet(host, current.node.kubeletExtraArgs) : [];
  const refused = [...removedKubeletFlags, ...unknown];
  const keep = (what: string, isKnown: boolean): boolean => {
    if (!isKnown)
      report(
        infoFinding('upgrade-drops-setting', `${kubernetesVersion} does not support the ${what}, so it is removed.`),
      );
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
  const featureGates = gates.length > 0 ? Object.fromEntries(gates) : undefined;
  return {
    ...current,
    cluster: { ...current.cluster, kubernetesVersion, featureGates },
    node: { ...current.node, kubeletExtraArgs, ignorePreflightErrors, imagePullPolicy, imagePullSerial },
    patchesDirectory: upgrade.patches?.directory ?? current.patchesDirectory,
    timeouts: { ...current.timeouts, ...Object.fromEntries(given) },
  };
}
