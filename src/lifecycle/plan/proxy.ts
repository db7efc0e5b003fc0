import type { DaemonSet } from 'kubernetes-types/apps/v1';
import type { Container, Pod } from 'kubernetes-types/core/v1';
import { toJson, type JsonObject } from '../../model/json.ts';

function containersOf(document: unknown): Container[] {
  return ((document as DaemonSet).spec?.template ?? (document as Pod)).spec?.containers ?? [];
}

/** `base` with the `*_proxy` variables of `current`. kubeadm and 0.1.0 copied them all, with their passwords. */
export function withProxyOf(current: unknown, base: unknown): JsonObject {
  const copy = toJson(base ?? {});
  const isProxy = ({ name }: { name: string }): boolean => /_proxy$/i.test(name);
  for (const container of containersOf(copy)) {
    const found = containersOf(current).find(({ name }) => name === container.name)?.env ?? [];
    container.env = [...(container.env ?? []).filter((one) => !isProxy(one)), ...found.filter(isProxy)];
  }
  return copy;
}
