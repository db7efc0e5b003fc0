// `upgrade plan` with only a kubeconfig: what the cluster says, without any node's files.
import { imageTagOf } from '../../../templates/images.ts';
import type { UpgradeConfiguration } from '../../config/load-upgrade.ts';
import { clusterDocument } from '../../config/stored.ts';
import { enforceChecks } from '../../diagnosis/preflight.ts';
import { connect } from '../../kube/connect.ts';
import type { ClusterConfiguration } from '../../model/config.ts';
import { refused } from '../../model/failure.ts';
import { maskSecrets } from '../../model/secrets.ts';
import { toYaml } from '../../model/yaml.ts';
import { isAddon, type Addon } from '../../node/addons.ts';
import { RETRY_MS } from '../../state/current-settings.ts';
import type { Session } from '../../state/session.ts';
import { readStoredSettings } from '../../state/stored-settings.ts';
import { isUpgradeTag } from '../addons.ts';
import { checkControlPlanesReady } from '../checks.ts';
import { MISSING_CONFIG } from '../open-node.ts';
import { nextVersion, planComponents, type UpgradePlan } from './plan.ts';
import { checkSkew } from './skew.ts';
import { apiServerVersions, kubeletVersions } from './versions.ts';

/** Without a node's records, a tag that an earlier configuration may have set cannot be taken for an edit. */
function keepsEdit(addon: Addon, tag: string, from: ClusterConfiguration, to: ClusterConfiguration): boolean {
  if (imageTagOf(from, addon) !== imageTagOf(to, addon)) return false;
  if (addon === 'coredns') return !from.dns.imageTag && !isUpgradeTag(addon, tag, from, to);
  // A version's build suffix follows an underscore.
  return !isUpgradeTag(addon, tag.replace(/_.*/, ''), from, to);
}

export async function planFromCluster(
  session: Session,
  upgrade: UpgradeConfiguration,
  kubeconfig: string,
): Promise<UpgradePlan> {
  const api = await connect(session, kubeconfig, { timeoutMs: RETRY_MS, mustAnswer: true });
  const stored = await readStoredSettings(api);
  if (!stored) throw refused('cluster-config-missing', MISSING_CONFIG);
  const current = stored.cluster.kubernetesVersion;
  const version = upgrade.kubernetesVersion ?? (await nextVersion(session.host, current));
  const cluster = { ...stored.cluster, kubernetesVersion: version ?? current };
  if (upgrade.printConfig) session.say(toYaml(maskSecrets(clusterDocument(cluster))));
  if (!version) return { current, components: [] };

  const [apiServers, kubelets] = await Promise.all([apiServerVersions(api), kubeletVersions(api)]);
  enforceChecks(session, { node: upgrade }, [
    ...checkSkew(version, { configured: [current], apiServers, kubelets }, upgrade),
    ...(await checkControlPlanesReady(api)),
  ]);
  session.say("No node's files, host or etcd were checked. For that, run this as root on a control-plane node.");
  const components = await planComponents(api, cluster, (name, tag) => {
    const stays =
      name === 'etcd' ? !upgrade.etcdUpgrade : isAddon(name) && keepsEdit(name, tag, stored.cluster, cluster);
    return stays ? undefined : imageTagOf(cluster, name);
  });
  return { current, version, components };
}
