import { distance } from 'fastest-levenshtein';
import * as z from 'zod';
import { fieldsOf, isComponentKind, KIND_NAMES, KINDS, required, type Kind } from './schema/kinds.ts';

/** Keys that people carry over from flags, older versions and other documents, and the fields that they mean. */
const MEANT_FOR: Record<string, string> = {
  timeoutforcontrolplane: 'timeouts.controlPlaneComponentHealthCheck in InitConfiguration or JoinConfiguration',
  timeout: 'timeouts.discovery in JoinConfiguration',
  apiservercertsans: 'apiServer.certSANs in ClusterConfiguration',
  apiserverextraargs: 'apiServer.extraArgs in ClusterConfiguration',
  podnetworkcidr: 'networking.podSubnet in ClusterConfiguration',
  podcidr: 'networking.podSubnet in ClusterConfiguration',
  servicecidr: 'networking.serviceSubnet in ClusterConfiguration',
  nodename: 'nodeRegistration.name in InitConfiguration or JoinConfiguration',
  nodeip: 'the argument node-ip under nodeRegistration.kubeletExtraArgs',
  labels: 'the argument node-labels under nodeRegistration.kubeletExtraArgs',
  nodelabels: 'the argument node-labels under nodeRegistration.kubeletExtraArgs',
  cgroupdriver: 'cgroupDriver in KubeletConfiguration',
  failswapon: 'failSwapOn in KubeletConfiguration',
  maxpods: 'maxPods in KubeletConfiguration',
  mode: 'mode in KubeProxyConfiguration',
};

export function simplify(word: string): string {
  return word.toLowerCase().replaceAll(/[-_\s]/g, '');
}

/** The choice that a word is most likely a misspelling of. Case, dashes and underscores are ignored. */
export function closestWord<Word extends string>(word: string, choices: readonly Word[]): Word | undefined {
  const simple = simplify(word.slice(0, 100));
  const allowed = simple.length < 4 ? 1 : Math.min(3, Math.ceil(simple.length / 3));
  const [best] = choices
    .map((choice) => ({ choice, edits: distance(simple, simplify(choice)) }))
    .toSorted((a, b) => a.edits - b.edits);
  return best && best.edits <= allowed ? best.choice : undefined;
}

function pathsIn(schema: z.ZodType): string[] {
  if (schema instanceof z.ZodArray) return pathsIn(required(schema.element)).map((path) => `[]${path}`);
  if (!(schema instanceof z.ZodObject)) return [];
  return [...fieldsOf(schema)].flatMap(([key, field]) =>
    ['', ...pathsIn(required(field))].map((below) => `.${key}${below}`),
  );
}

function pathsOfKey(kind: Kind, key: string): string[] {
  const paths = pathsIn(KINDS[kind].schema).filter((path) => simplify(path).endsWith(`.${simplify(key)}`));
  return paths.map((path) => path.slice(1));
}

/** Where a key of this name is valid: preferably in this document, and near the mapping in which it was found. */
export function placeOf(key: string, kind: Kind, parent: string): string | undefined {
  if (Object.hasOwn(MEANT_FOR, simplify(key))) return MEANT_FOR[simplify(key)];
  const paths = pathsOfKey(kind, key).toSorted((a, b) => a.split('.').length - b.split('.').length);
  const near = paths.filter((path) => parent !== '' && path.split('.')[0] === parent.split(/[.[]/)[0]);
  const best = (near.length > 0 ? near : paths).slice(0, 3);
  if (best.length > 0)
    return best.map((path) => (path.includes('.') ? path : `${path}, at the top level`)).join(' or ');
  // The components have many short keys, such as port, that are more likely a misspelling when found further down.
  const kinds = KIND_NAMES.filter((name) => parent === '' || !isComponentKind(name));
  const other = kinds.find((name) => pathsOfKey(name, key).length > 0);
  return other && `${pathsOfKey(other, key)[0]} in ${other}`;
}
