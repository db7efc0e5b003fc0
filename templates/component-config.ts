// What the kubelet's and kube-proxy's documents share.
import { createHash } from 'node:crypto';
import { isObject, type JsonObject } from '../src/model/json.ts';

/** Fills in what the user left out. Null and empty count as left out, since that is how a dump of defaults has them. */
export function withDefaults(document: JsonObject, defaults: JsonObject): JsonObject {
  const filled = Object.entries(defaults).map(([key, fallback]): [string, JsonObject[string]] => {
    const given = document[key];
    if (isObject(fallback)) return [key, withDefaults(isObject(given) ? given : {}, fallback)];
    const empty = given === undefined || given === null || given === '' || (Array.isArray(given) && given.length === 0);
    return [key, empty ? fallback : given];
  });
  const result = Object.fromEntries(filled);
  return { ...result, ...document, ...result };
}

/** The annotation by which `kubeadm upgrade` recognises a ConfigMap with no user settings. */
export function generatedMark(data: Record<string, string>): Record<string, string> {
  const hash = createHash('sha256');
  for (const key of Object.keys(data).toSorted()) hash.update(data[key] ?? '');
  return { 'kubeadm.kubernetes.io/component-config.hash': `sha256:${hash.digest('hex')}` };
}
