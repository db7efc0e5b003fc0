// Values equivalent to a missing field: the zero values that kubeadm writes out, and the API server's defaults.
import { isUnsetInObject, type IsUnset } from '../../merge/changes.ts';
import { isObject, type Json, type JsonObject } from '../../model/json.ts';

/** The kubelet's numbers and booleans are omitted when unset, except under `logging`. */
export const isUnsetInKubelet: IsUnset = (value, [section]) => {
  if (section === 'logging') return value === 0 || value === '0' || value === '' || value === '0s';
  return value === '0s' || (value === '' && section !== 'resolvConf');
};

/** kube-proxy's pointer fields. They are null when unset, so a zero is deliberate. */
const PROXY_POINTERS = /^(maxPerCore|min|tcp\w+Timeout|oomScoreAdj|masqueradeBit|localhostNodePorts)$/;
const PROXY_ZEROS: unknown[] = ['', '0', '0s', 0, false];

export const isUnsetInProxy: IsUnset = (value, path) =>
  !PROXY_POINTERS.test(path.at(-1) ?? '') && PROXY_ZEROS.includes(value);

const WORKLOAD_DEFAULTS = new Map<string, Json[]>([
  ['apiVersion', ['v1']],
  ['defaultMode', [0o644]],
  ['dnsPolicy', ['ClusterFirst']],
  ['failureThreshold', [3]],
  ['imagePullPolicy', ['IfNotPresent']],
  ['maxSurge', ['25%', 0]],
  ['maxUnavailable', [1]],
  ['periodSeconds', [10]],
  ['progressDeadlineSeconds', [600]],
  ['protocol', ['TCP']],
  ['revisionHistoryLimit', [10]],
  ['schedulerName', ['default-scheduler']],
  ['scheme', ['HTTP']],
  ['successThreshold', [1]],
  ['terminationGracePeriodSeconds', [30]],
  ['terminationMessagePath', ['/dev/termination-log']],
  ['terminationMessagePolicy', ['File']],
  ['timeoutSeconds', [1]],
]);

export const isUnsetInWorkload: IsUnset = (value, path) =>
  isUnsetInObject(value, path) || WORKLOAD_DEFAULTS.get(path.at(-1) ?? '')?.includes(value ?? null) === true;

export function withoutUnset(document: JsonObject, isUnset: IsUnset, parent: string[] = []): JsonObject {
  const entries = Object.entries(document).flatMap(([key, value]) => {
    const path = [...parent, key];
    const kept = isObject(value) ? withoutUnset(value, isUnset, path) : value;
    const isEmpty = isObject(kept) ? Object.keys(kept).length === 0 : kept === undefined || kept === null;
    return isEmpty || isUnset(kept, path) ? [] : [[key, kept] as const];
  });
  return Object.fromEntries(entries);
}
