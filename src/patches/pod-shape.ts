import { dig, digString } from '../model/json.ts';

function isListOf(value: unknown, fits: (item: unknown) => boolean): boolean {
  return value === undefined || value === null || (Array.isArray(value) && value.every(fits));
}

function containerProblem(container: unknown): string | undefined {
  const name = digString(container, 'name');
  if (!name) return 'a container has no name';
  const isText = (item: unknown): boolean => typeof item === 'string';
  const list = ['command', 'args'].find((field) => !isListOf(dig(container, field), isText));
  if (list) return `"${list}" of the container ${name} is not a list of strings`;
  if (!isListOf(dig(container, 'env'), (variable) => isText(dig(variable, 'value') ?? ''))) {
    return `"env" of the container ${name} is not a list, or has a value that needs quotes`;
  }
  return digString(container, 'image') ? undefined : `it has a container ${name} without an image; is that name right?`;
}

/**
 * Mistakes in a patch that make the kubelet ignore the whole manifest, with one line in its log. This is not a full
 * validation of a Pod.
 */
export function podSpecProblem(spec: unknown): string | undefined {
  const containers = dig(spec, 'containers');
  if (!Array.isArray(containers) || containers.length === 0) return 'it has no list of containers';
  return containers.map(containerProblem).find((problem) => problem !== undefined);
}
