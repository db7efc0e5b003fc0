// What the manifests of a CNI add-on say about it.
import type { Pod, PodSpec } from 'kubernetes-types/core/v1';
import { parseCidr, type Cidr } from './addresses.ts';
import { dig, digList, digString, isObject, tryParseJson, type JsonObject } from './json.ts';
import { CNI_CONF_DIR } from './paths.ts';

export interface AddOnObject {
  object: JsonObject & { apiVersion: string; kind: string; metadata: { name: string; namespace?: string } };
  /** Its file and line. */
  where: string;
}

export interface AddOn {
  sources: { name: string; text: string }[];
  objects: AddOnObject[];
}

export interface AddOnRange {
  cidr: Cidr;
  /** Flannel's range must contain the cluster's, and Calico's must be within it. */
  rule: 'contains' | 'within';
  /** The setting that has it, and where. */
  field: string;
  where: string;
}

function containersIn(value: unknown): unknown[] {
  if (Array.isArray(value)) return value.flatMap(containersIn);
  if (!isObject(value)) return [];
  return [
    ...digList(value, 'initContainers'),
    ...digList(value, 'containers'),
    ...Object.values(value).flatMap(containersIn),
  ];
}

/** An operator's manifests do not name the images of the pods that it creates. */
export function imagesOf({ objects }: AddOn): string[] {
  const isForWindows = (object: unknown): boolean =>
    dig(object, 'spec', 'template', 'spec', 'nodeSelector', 'kubernetes.io/os') === 'windows';
  const containers = objects.flatMap(({ object }) => (isForWindows(object) ? [] : containersIn(object)));
  return containers.flatMap((container) => digString(container, 'image') ?? []);
}

export function rangesOf({ objects }: AddOn): AddOnRange[] {
  return objects.flatMap(({ object, where }) => {
    const range = (rule: AddOnRange['rule'], field: string, text: string | undefined): AddOnRange[] => {
      const cidr = parseCidr(text ?? '');
      return cidr ? [{ cidr, rule, field, where }] : [];
    };
    const flannel = tryParseJson(digString(object, 'data', 'net-conf.json') ?? '');
    const variables = containersIn(object).flatMap((container) => digList(container, 'env'));
    const pools = object.kind === 'Installation' ? digList(object, 'spec', 'calicoNetwork', 'ipPools') : [];
    return [
      ...['Network', 'IPv6Network'].flatMap((key) =>
        range('contains', `${key} in net-conf.json`, digString(flannel, key)),
      ),
      ...variables.flatMap((variable) => {
        const name = digString(variable, 'name') ?? '';
        return /^CALICO_IPV[46]POOL_CIDR$/.test(name) ? range('within', name, digString(variable, 'value')) : [];
      }),
      ...pools.flatMap((pool) => range('within', 'calicoNetwork.ipPools', digString(pool, 'cidr'))),
    ];
  });
}

/** Every add-on has such a pod on each node, to write its configuration. */
export function mountsCniConfig(spec: PodSpec | undefined): boolean {
  const paths = (spec?.volumes ?? []).map(({ hostPath }) => hostPath?.path.replace(/\/+$/, ''));
  return paths.includes(CNI_CONF_DIR) || paths.includes('/etc/cni');
}

/** Whether one of these objects is a workload that selects the pod. */
export function isPodOf(objects: AddOnObject[], { metadata }: Pod): boolean {
  return objects.some(({ object }) => {
    const labels = Object.entries(dig(object, 'spec', 'selector', 'matchLabels') ?? {});
    const isInNamespace = (object.metadata.namespace ?? 'default') === metadata?.namespace;
    return isInNamespace && labels.length > 0 && labels.every(([key, value]) => metadata?.labels?.[key] === value);
  });
}
