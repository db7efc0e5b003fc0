import type { ConfigMap } from 'kubernetes-types/core/v1';
import { readStoredCluster } from '../config/stored.ts';
import type { KubeClient } from '../kube/client.ts';
import { systemRef } from '../kube/resources.ts';
import type { ClusterSettings } from '../model/config.ts';
import { isObject } from '../model/json.ts';
import { tryFromYaml } from '../model/yaml.ts';

/** What `upload-config` stored, or undefined until it has. Nodes are not allowed to read kube-proxy's configuration. */
export async function readStoredSettings(api: KubeClient): Promise<Omit<ClusterSettings, 'proxy'> | undefined> {
  const read = async (name: string, key: string): Promise<string | undefined> =>
    (await api.get<ConfigMap>(systemRef('ConfigMap', name)))?.data?.[key];
  const [cluster, kubeletText] = await Promise.all([
    read('kubeadm-config', 'ClusterConfiguration'),
    read('kubelet-config', 'kubelet'),
  ]);
  const kubelet = tryFromYaml(kubeletText);
  return cluster !== undefined && isObject(kubelet) ? { cluster: readStoredCluster(cluster), kubelet } : undefined;
}
