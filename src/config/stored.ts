// The ClusterConfiguration in the cluster's kubeadm-config ConfigMap, which kubeadm and nodeboot both read and write.
import * as z from 'zod';
import type { ClusterConfiguration } from '../model/config.ts';
import { Failure, failed } from '../model/failure.ts';
import { isError, type Finding } from '../model/finding.ts';
import { dig, isObject, type Json, type JsonObject } from '../model/json.ts';
import { tryFromYaml } from '../model/yaml.ts';
import { parseVersion } from '../model/version.ts';
import { completeCluster } from './cluster-defaults.ts';
import { conform } from './conform.ts';
import { convertOldVersions } from './convert.ts';
import { Documents } from './documents.ts';
import { withV } from './kubernetes-version.ts';
import { fieldsOf, KINDS, required, withHeader } from './schema/kinds.ts';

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

function withUnknown(schema: z.ZodType, next: Json, stored: unknown): Json {
  if (schema instanceof z.ZodArray && Array.isArray(next) && Array.isArray(stored)) {
    const isSame = (one: unknown, other: unknown): boolean =>
      ['name', 'value'].every((key) => dig(one, key) === dig(other, key));
    return next.map((item) =>
      withUnknown(
        required(schema.element),
        item,
        stored.find((old) => isSame(old, item)),
      ),
    );
  }
  if (!(schema instanceof z.ZodObject) || !isObject(next) || !isObject(stored)) return next;
  const fields = fieldsOf(schema);
  // Without fields of its own, it was read whole.
  if (fields.size === 0) return next;
  const own = Object.entries(next).map(([key, value = null]): [string, Json] => {
    const field = fields.get(key);
    return [key, field ? withUnknown(required(field), value, stored[key]) : value];
  });
  return Object.fromEntries([...own, ...Object.entries(stored).filter(([key]) => !fields.has(key) && !(key in next))]);
}

/** `document` with the fields that a newer kubeadm stored, which would otherwise be lost when it is stored again. */
export function withUnknownFields(document: JsonObject, storedText: string | undefined): JsonObject {
  const stored = tryFromYaml(storedText);
  if (dig(stored, 'apiVersion') !== document['apiVersion']) return document;
  return withUnknown(KINDS.ClusterConfiguration.schema, document, stored) as JsonObject;
}
