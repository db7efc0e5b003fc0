import { kubeletConfigObjects } from '../../templates/stored-config.ts';
import { withImpliedSettings } from '../config/implied.ts';
import { clusterDocument } from '../config/stored.ts';
import { isControlPlane } from '../model/config.ts';
import { timestamp } from '../model/duration.ts';
import { failed } from '../model/failure.ts';
import { sameMeaning } from '../model/json.ts';
import type { ControlPlaneContext } from '../node/context.ts';
import type { GivenDocuments } from '../state/journal.ts';
import { objectsToStore, readStoredSettings, storeNodeboot } from '../state/stored-settings.ts';
import { keepInHistory } from './config-history.ts';
import type { ChangeInput } from './input.ts';
import { movedTo } from './moved.ts';
import { MISSING_CONFIG } from './open-node.ts';
import { meaningfulDifferences } from './reconfigure/desired.ts';

/** Uploads the documents from the user's file that changed. A stored ClusterConfiguration also gets a new address. */
export async function updateStoredConfig(context: ControlPlaneContext<ChangeInput>): Promise<boolean> {
  const { settings } = context;
  const { change } = context.input;
  const given: Partial<GivenDocuments> = change.given ?? {};
  const api = await context.api();
  const stored = await readStoredSettings(api);
  if (!stored && !given.cluster && !context.journal.data.settings) {
    throw failed('cluster-config-missing', MISSING_CONFIG);
  }
  const present = { ...settings, ...stored };
  const origin = isControlPlane(change.from) ? change.from.localAPIEndpoint : settings.localAPIEndpoint;
  const followed = sameMeaning(origin, settings.localAPIEndpoint)
    ? present
    : movedTo(present, origin, settings.localAPIEndpoint);
  // Only an upgrade changes the stored version, and this node may be older than the others.
  const { kubernetesVersion } = present.cluster;
  const implied = given.nodeboot
    ? withImpliedSettings({ ...followed, nodeboot: settings.nodeboot }, change.from.nodeboot)
    : followed;
  const { cluster: wanted } = given.cluster ? settings : implied;
  const { kubelet } = given.kubelet ? settings : implied;
  // A virtual address brings its endpoint.
  const { controlPlaneEndpoint } = given.nodeboot ? settings.cluster : wanted;
  const cluster = clusterDocument({ ...wanted, kubernetesVersion, controlPlaneEndpoint });
  const isKubeletNew = meaningfulDifferences(present, { ...present, kubelet }).length > 0;
  const objects = [
    ...(stored && sameMeaning(cluster, clusterDocument(stored.cluster)) ? [] : await objectsToStore(api, cluster)),
    ...(stored && !isKubeletNew ? [] : kubeletConfigObjects({ ...settings, kubelet })),
  ];
  if (stored && objects.length > 0) await keepInHistory(api, stored, timestamp(context.host.clock.now()));
  const isStored = given.nodeboot === true && (await storeNodeboot(api, settings.nodeboot));
  return (await api.ensureAll(objects)) || isStored;
}
