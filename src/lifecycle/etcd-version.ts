import { imageTagOf } from '../../templates/images.ts';
import { imageTagIn } from '../kube/manifest.ts';
import type { NodeSettings } from '../model/config.ts';
import { compareVersions, isReleaseTag, parseVersion } from '../model/version.ts';
import type { InstalledNode } from '../state/installed-node.ts';

type Manifests = Pick<InstalledNode, 'manifests'>;

/** Tags that are not versions cannot be compared, so any difference between them may be an upgrade. */
export function mayBeNewer(tag: string | undefined, than: string | undefined): boolean {
  const [one, other] = [tag, than].map((text) => parseVersion(text ?? ''));
  return one && other ? compareVersions(one, other) > 0 : tag !== than;
}

export function isOlderEtcd(tag: string | undefined, than: string | undefined): boolean {
  return [tag, than].every((one) => parseVersion(one ?? '')) && mayBeNewer(than, tag);
}

/** Whether the settings ask for an older etcd than the running one, which may not be able to read the data. */
export function isEtcdDowngrade({ manifests }: Manifests, { cluster }: NodeSettings): boolean {
  return cluster.etcd.local !== undefined && isOlderEtcd(imageTagOf(cluster, 'etcd'), imageTagIn(manifests.etcd));
}

/**
 * Pins etcd to the running version: kubeadm's default varies by patch release, and an upgrade may have skipped etcd.
 */
export function withRunningEtcd<Settings extends NodeSettings>({ manifests }: Manifests, settings: Settings): Settings {
  const { cluster } = settings;
  const { local } = cluster.etcd;
  const imageTag = imageTagIn(manifests.etcd);
  if (!local || !imageTag || !isReleaseTag(imageTag) || imageTag === imageTagOf(cluster, 'etcd')) return settings;
  return { ...settings, cluster: { ...cluster, etcd: { local: { ...local, imageTag } } } };
}
