import { kubeadmConfigObjects, kubeletConfigObjects } from '../../templates/stored-config.ts';
import { clusterDocument } from '../config/stored.ts';
import { isControlPlane, type ControlPlaneSettings } from '../model/config.ts';
import { sameMeaning } from '../model/json.ts';
import { readStoredSettings } from '../node/stored-settings.ts';
import type { ChangeWork } from './context.ts';
import { movedTo } from './moved.ts';
import { meaningfulDifferences } from './reconfigure/desired.ts';

/** Which documents the user gave. The others may have been read from a journal that the cluster has outgrown. */
export interface GivenDocuments {
  cluster: boolean;
  kubelet: boolean;
  proxy: boolean;
}

/** Stores the given documents where they differ in meaning. A ClusterConfiguration that was not given follows a move. */
export async function updateStoredConfig(
  work: ChangeWork<ControlPlaneSettings>,
  given: GivenDocuments,
): Promise<boolean> {
  const { settings, change } = work;
  const api = await work.api();
  const stored = await readStoredSettings(api);
  const present = { ...settings, ...stored };
  const origin = isControlPlane(change.from) ? change.from.localAPIEndpoint : settings.localAPIEndpoint;
  const followed = sameMeaning(origin, settings.localAPIEndpoint)
    ? present
    : movedTo(present, origin, settings.localAPIEndpoint);
  // The version is the upgrade's to store, and this node may be behind the others.
  const { kubernetesVersion } = present.cluster;
  const cluster = clusterDocument({ ...(given.cluster ? settings : followed).cluster, kubernetesVersion });
  const isKubeletNew =
    given.kubelet && meaningfulDifferences(present, { ...present, kubelet: settings.kubelet }).length > 0;
  return api.ensureAll([
    ...(stored && sameMeaning(cluster, clusterDocument(stored.cluster)) ? [] : kubeadmConfigObjects(cluster)),
    ...(stored && !isKubeletNew ? [] : kubeletConfigObjects(settings)),
  ]);
}
