// kubeadm stores the components' documents with Go's zero for each field that was left out.
import { isObject, type JsonObject } from '../model/json.ts';

const ZERO_TEXTS: unknown[] = [undefined, null, '', '0', '0s'];
/** kube-proxy's fields that are null when left out, so that a zero there was meant. */
const PROXY_POINTERS = /^(maxPerCore|min|tcp\w+Timeout|oomScoreAdj|masqueradeBit|localhostNodePorts)$/;

function pruned(
  document: JsonObject,
  isZero: (value: unknown, path: string[]) => boolean,
  parent: string[] = [],
): JsonObject {
  const entries = Object.entries(document).flatMap(([key, value]) => {
    const path = [...parent, key];
    const kept = isObject(value) ? pruned(value, isZero, path) : value;
    return (isObject(kept) ? Object.keys(kept).length === 0 : isZero(kept, path)) ? [] : [[key, kept] as const];
  });
  return Object.fromEntries(entries);
}

/** The kubelet's numbers and switches are left out when unset, but for those of its logging. */
export function kubeletWithoutZeros(document: JsonObject): JsonObject {
  return pruned(document, (value, [section]) => ZERO_TEXTS.includes(value) || (value === 0 && section === 'logging'));
}

export function proxyWithoutZeros(document: JsonObject): JsonObject {
  const zeros = [...ZERO_TEXTS, 0, false];
  return pruned(document, (value, path) =>
    PROXY_POINTERS.test(path.at(-1) ?? '') ? value === null : zeros.includes(value),
  );
}
