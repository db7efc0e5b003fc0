// The ClusterConfiguration in the cluster's kubeadm-config ConfigMap, which kubeadm and nodeboot both read and write.
import type { ClusterConfiguration } from '../model/config.ts';
import { Failure, failed } from '../model/failure.ts';
import { isError, type Finding } from '../model/finding.ts';
import type { JsonObject } from '../model/json.ts';
import { parseVersion } from '../model/version.ts';
import { completeCluster } from './cluster-defaults.ts';
import { conform } from './conform.ts';
import { convertOldVersions } from './convert.ts';
import { Documents } from './documents.ts';
import { withV } from './kubernetes-version.ts';
import { withHeader } from './schema/kinds.ts';

const SOURCE = 'ConfigMap kube-system/kubeadm-config';

/** A newer kubeadm may have stored fields that nodeboot does not know. */
function blocksReading(finding: Finding): boolean {
  return isError(finding) && finding.id !== 'config-unknown-field' && finding.id !== 'config-unsupported';
}

/** The cluster already exists, so its values are checked only against the schema. */
export function readStoredCluster(text: string): ClusterConfiguration {
  const documents = new Documents({ name: SOURCE, text });
  const document = documents.find('ClusterConfiguration');
  if (document) {
    convertOldVersions(documents, [document.kind]);
    conform(document);
  }
  const errors = documents.report.findings.filter(blocksReading);
  if (errors.length > 0) throw new Failure('failed', errors);
  const given = document?.contents();
  if (!given?.kubernetesVersion || !parseVersion(given.kubernetesVersion)) {
    throw failed('config-document', `${SOURCE} holds no ClusterConfiguration with a kubernetesVersion.`);
  }
  return completeCluster(given, withV(given.kubernetesVersion));
}

/** As kubeadm's encoder does: keys in order, and no empty list, false switch or empty `featureGates`. */
export function asKubeadmWrites(document: object): JsonObject {
  const isLeftOut = (key: string, value: unknown): boolean =>
    (Array.isArray(value) && value.length === 0 && key !== 'taints') ||
    (value === false && (key === 'disabled' || key === 'readOnly')) ||
    (key === 'featureGates' && Object.keys(value ?? {}).length === 0);
  return JSON.parse(JSON.stringify(document), (key, value: unknown) => {
    if (isLeftOut(key, value)) return undefined;
    if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
    return Object.fromEntries(Object.entries(value).toSorted(([one], [other]) => (one < other ? -1 : 1)));
  }) as JsonObject;
}

export function clusterDocument(cluster: ClusterConfiguration): JsonObject {
  const external = cluster.etcd.external && { caFile: '', certFile: '', keyFile: '', ...cluster.etcd.external };
  return asKubeadmWrites(withHeader('ClusterConfiguration', { ...cluster, etcd: { ...cluster.etcd, external } }));
}
