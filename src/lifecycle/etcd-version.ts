import { imageTagOf } from '../../templates/images.ts';
import { imageTagIn } from '../kube/manifest.ts';
import type { NodeSettings } from '../model/config.ts';
import { compareVersions, isReleaseTag, parseVersion } from '../model/version.ts';
import type { InstalledNode } from '../state/installed-node.ts';

type Manifests = Pick<InstalledNode, 'manifests'>;

/** Tags that name no version cannot be compared, and then the move may have been an upgrade. */
export function mayBeNewer(tag: string | undefined, than: string | undefined): boolean {
  const [one, other] = [tag, than].map((text) => parseVersion(text ?? ''));
  return one && other ? compareVersions(one, other) > 0 : tag !== than;
}

export function isOlderEtcd(tag: string | undefined, than: string | undefined): boolean {
  return [tag, than].every((one) => parseVersion(one ?? '')) && mayBeNewer(than, tag);
}

/** Whether the settings name an older etcd than runs, which could not be trusted with the data. */
export function isEtcdDowngrade({ manifests }: Manifests, { cluster }: NodeSettings): boolean {
  return cluster.etcd.local !== undefined && isOlderEtcd(imageTagOf(cluster, 'etcd'), imageTagIn(manifests.etcd));
}

/** kubeadm's choice of etcd changes with its patch releases, and an upgrade may have held etcd back. */
export function withRunningEtcd<Settings extends NodeSettings>({ manifests }: Manifests, settings: Settings): Settings {
  const { cluster } = settings;
  const { local } = cluster.etcd;
  const imageTag = imageTagIn(manifests.etcd);
  if (!local || !imageTag || !isReleaseTag(imageTag) || imageTag === imageTagOf(cluster, 'etcd')) return settings;
  return { ...settings, cluster: { ...cluster, etcd: { local: { ...local, imageTag } } } };
}
