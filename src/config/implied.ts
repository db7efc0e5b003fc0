// What nodeboot's settings imply in kubeadm's documents. The cluster stores the result, so kubeadm's upgrades keep it.
import { argumentValue } from '../model/arguments.ts';
import type { ClusterConfiguration, ClusterSettings, NodebootConfiguration } from '../model/config.ts';
import { refused } from '../model/failure.ts';
import { ENCRYPTION_FLAG, keyFilePath } from '../model/maintenance.ts';
import { advice } from '../model/remedy.ts';

function withEncryptionFlag(cluster: ClusterConfiguration): ClusterConfiguration {
  const { apiServer } = cluster;
  const [present, value] = [argumentValue(apiServer.extraArgs, ENCRYPTION_FLAG), keyFilePath(cluster)];
  if (present === value) return cluster;
  if (present !== undefined) {
    const cause = `encryptSecrets cannot be combined with the API server's --${ENCRYPTION_FLAG}=${present}.`;
    throw refused('change-unsafe', cause, {
      remedies: [advice('Keep the one that the cluster has. nodeboot does not take over other keys.')],
    });
  }
  const extraArgs = [...(apiServer.extraArgs ?? []), { name: ENCRYPTION_FLAG, value }];
  return { ...cluster, apiServer: { ...apiServer, extraArgs } };
}

/** `earlier` is the document that the kubelet's settings have followed until now. */
export function withImpliedSettings<Settings extends Omit<ClusterSettings, 'proxy'>>(
  settings: Settings,
  earlier?: NodebootConfiguration,
): Settings {
  const { cluster, nodeboot = {} } = settings;
  const kubelet = { ...settings.kubelet };
  if (nodeboot.approveKubeletCertificates) kubelet['serverTLSBootstrap'] = true;
  else if (earlier?.approveKubeletCertificates) delete kubelet['serverTLSBootstrap'];
  return { ...settings, kubelet, cluster: nodeboot.encryptSecrets ? withEncryptionFlag(cluster) : cluster };
}
