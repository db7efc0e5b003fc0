// The settings that go into a backup, which has to work while the API or the quorum is down.
import { join } from 'node:path';
import protobuf from 'protobufjs/light.js';
import { readStoredCluster } from '../../config/stored.ts';
import { nodeEtcdClient } from '../../etcd/access.ts';
import { rethrowExplained } from '../../etcd/errors.ts';
import type { Host } from '../../host/host.ts';
import { podArguments } from '../../kube/manifest.ts';
import { SYSTEM_NAMESPACE } from '../../kube/resources.ts';
import { argumentValue } from '../../model/arguments.ts';
import type { ClusterSettings, ControlPlaneSettings } from '../../model/config.ts';
import { digString, isObject } from '../../model/json.ts';
import { attemptRead } from '../../model/read.ts';
import { tryFromYaml } from '../../model/yaml.ts';
import type { InstalledNode } from '../../state/installed-node.ts';
import type { OpenNode } from '../open-node.ts';
import { settingsFromManifests } from '../reconfigure/desired.ts';
import type { Gap } from './format.ts';

/** It starts an object that the API server stored as protobuf, and did not encrypt. */
const MAGIC = Buffer.from('k8s\0');

function configMapData(value: Buffer | undefined, key: string): string | undefined {
  if (!value?.subarray(0, MAGIC.length).equals(MAGIC)) return undefined;
  const envelope = new protobuf.Type('Envelope')
    .add(new protobuf.Type('ConfigMap').add(new protobuf.MapField('data', 2, 'string', 'string')))
    .add(new protobuf.Field('raw', 2, 'ConfigMap'));
  return digString(envelope.decode(value.subarray(MAGIC.length)).toJSON(), 'raw', 'data', key);
}

async function storedInEtcd(host: Host, node: InstalledNode): Promise<Omit<ClusterSettings, 'proxy'> | undefined> {
  const etcd = await nodeEtcdClient(host);
  const prefix = argumentValue(podArguments(node.manifests['kube-apiserver']), 'etcd-prefix') ?? '/registry';
  const read = async (name: string, key: string): Promise<string | undefined> =>
    configMapData(
      await etcd.value(join('/', prefix, 'configmaps', SYSTEM_NAMESPACE, name)).catch(rethrowExplained),
      key,
    );
  const cluster = await read('kubeadm-config', 'ClusterConfiguration');
  const kubelet = tryFromYaml(await read('kubelet-config', 'kubelet'));
  return cluster !== undefined && isObject(kubelet) ? { cluster: readStoredCluster(cluster), kubelet } : undefined;
}

/** From the API server, or etcd, or the journal, in that order. Settings inferred from the manifests are a gap. */
export async function settingsToBackUp(
  host: Host,
  { installed, source }: Pick<OpenNode, 'installed' | 'source'>,
  present: ControlPlaneSettings,
): Promise<{ settings: ControlPlaneSettings; gaps: Gap[] }> {
  const stored = source === 'cluster' ? undefined : (await attemptRead(() => storedInEtcd(host, installed))).value;
  if (stored) {
    const cluster = { ...stored.cluster, kubernetesVersion: present.cluster.kubernetesVersion };
    return { settings: { ...present, ...stored, cluster }, gaps: [] };
  }
  if (source !== 'files') return { settings: present, gaps: [] };
  const cause =
    "Cannot read the cluster's settings from the API server or etcd, so they can only be inferred from the manifests.";
  return { settings: settingsFromManifests(installed, present, present), gaps: [{ kind: 'settings', cause }] };
}
