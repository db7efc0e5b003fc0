import type { ConfigMap } from 'kubernetes-types/core/v1';
import type { Manifest } from '../../templates/manifest.ts';
import { kubeadmConfigObjects } from '../../templates/stored-config.ts';
import { readStoredCluster, withUnknownFields } from '../config/stored.ts';
import type { KubeClient } from '../kube/client.ts';
import { systemRef } from '../kube/resources.ts';
import type { ClusterSettings } from '../model/config.ts';
import { isObject, type JsonObject } from '../model/json.ts';
import { tryFromYaml } from '../model/yaml.ts';

async function read(api: KubeClient, name: string, key: string): Promise<string | undefined> {
  return (await api.get<ConfigMap>(systemRef('ConfigMap', name)))?.data?.[key];
}

/** What `upload-config` stored, or undefined until it has. Nodes are not allowed to read kube-proxy's configuration. */
export async function readStoredSettings(api: KubeClient): Promise<Omit<ClusterSettings, 'proxy'> | undefined> {
  const [cluster, kubeletText] = await Promise.all([
    read(api, 'kubeadm-config', 'ClusterConfiguration'),
    read(api, 'kubelet-config', 'kubelet'),
  ]);
  const kubelet = tryFromYaml(kubeletText);
  return cluster !== undefined && isObject(kubelet) ? { cluster: readStoredCluster(cluster), kubelet } : undefined;
}

/** The objects that store this ClusterConfiguration in place of the cluster's present one. */
export async function objectsToStore(api: KubeClient, document: JsonObject): Promise<Manifest[]> {
  return kubeadmConfigObjects(withUnknownFields(document, await read(api, 'kubeadm-config', 'ClusterConfiguration')));
}
