import type { ConfigMap } from 'kubernetes-types/core/v1';
import type { Manifest } from '../../templates/manifest.ts';
import { findAddOnObjects, kubeadmConfigObjects, nodebootConfigObjects } from '../../templates/stored-config.ts';
import { KINDS, withHeader } from '../config/schema/kinds.ts';
import { readStoredCluster, withUnknownFields } from '../config/stored.ts';
import type { KubeClient } from '../kube/client.ts';
import { referenceTo, systemRef } from '../kube/resources.ts';
import type { ClusterSettings, NodebootConfiguration } from '../model/config.ts';
import { failed } from '../model/failure.ts';
import { isObject, type JsonObject } from '../model/json.ts';
import { advice } from '../model/remedy.ts';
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
  if (cluster === undefined || !isObject(kubelet)) return undefined;
  return { cluster: readStoredCluster(cluster), kubelet, nodeboot: await readStoredNodeboot(api) };
}

/** With the fields of a newer nodeboot, so that storing it again keeps them. */
async function readStoredNodeboot(api: KubeClient): Promise<NodebootConfiguration | undefined> {
  const text = (await api.getIfAllowed<ConfigMap>(systemRef('ConfigMap', 'nodeboot-config')))?.data?.[
    'NodebootConfiguration'
  ];
  if (text === undefined) return undefined;
  const document = tryFromYaml(text);
  if (!isObject(document) || !KINDS.NodebootConfiguration.schema.loose().safeParse(document).success) {
    throw failed('config-document', 'ConfigMap kube-system/nodeboot-config holds no valid NodebootConfiguration.', {
      remedies: [advice('Correct or delete that ConfigMap.')],
    });
  }
  const { apiVersion: _version, kind: _kind, ...contents } = document;
  return Object.keys(contents).length > 0 ? contents : undefined;
}

/** A cluster that has never had nodeboot's own settings gets no object for them. */
export async function storeNodeboot(api: KubeClient, nodeboot: NodebootConfiguration | undefined): Promise<boolean> {
  if (!nodeboot && !(await api.get(systemRef('ConfigMap', 'nodeboot-config')))) return false;
  const changes: boolean[] = [];
  const isBridge = nodeboot?.podNetwork === 'bridge';
  const objects = [
    ...(isBridge ? findAddOnObjects() : []),
    ...nodebootConfigObjects(withHeader('NodebootConfiguration', nodeboot ?? {})),
  ];
  for (const object of objects) changes.push(await api.ensure(object));
  for (const object of isBridge ? [] : findAddOnObjects()) changes.push(await api.delete(referenceTo(object)));
  return changes.includes(true);
}

/** The objects that store this ClusterConfiguration in place of the cluster's present one. */
export async function objectsToStore(api: KubeClient, document: JsonObject): Promise<Manifest[]> {
  return kubeadmConfigObjects(withUnknownFields(document, await read(api, 'kubeadm-config', 'ClusterConfiguration')));
}
