import type { Container, Pod } from 'kubernetes-types/core/v1';
import { argumentValue, parseArguments } from '../../model/arguments.ts';
import type { Argument } from '../../model/config.ts';

/** By name, since a patch may put a sidecar first. A mirror pod's own name ends in its node's. */
export function componentContainer({ metadata, spec }: Pod): Container | undefined {
  const component = metadata?.labels?.['component'] ?? metadata?.name;
  return spec?.containers.find(({ name }) => name === component) ?? spec?.containers[0];
}

/** The flags as the component gets them, where the last of a name counts. etcd also takes each as an `ETCD_` variable. */
export function effectiveFlags(container: Container): Argument[] {
  const { name: component, command = [], args = [], env = [] } = container;
  const expand = (text: string): string =>
    text.replace(/\$\((\w+)\)/g, (reference, name) => env.findLast((each) => each.name === name)?.value ?? reference);
  const words = [...command, ...args].map((word) => expand(String(word)));
  if (component !== 'etcd') return parseArguments(words);
  const variables = env
    .filter(({ name }) => name.startsWith('ETCD_'))
    .map(({ name, value }) => ({
      name: name.slice('ETCD_'.length).toLowerCase().replaceAll('_', '-'),
      value: expand(String(value ?? '')),
    }));
  // Go's own flags may have one dash.
  return [...variables, ...parseArguments(words.map((word) => word.replace(/^-(?=[a-z])/, '--')))];
}

/** The value of one of the component's flags. An empty value counts as unset. */
export function podFlag(pod: Pod, name: string): string | undefined {
  const container = componentContainer(pod);
  return argumentValue(container && effectiveFlags(container), name) || undefined;
}
