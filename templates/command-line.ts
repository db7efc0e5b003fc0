import type { EnvVar } from 'kubernetes-types/core/v1';
import type { Argument, NodeSettings } from '../src/model/config.ts';
import { publicProxyVariables } from '../src/model/proxy.ts';

/** Flags by name. One whose value is undefined is left out. */
export type Flags = Record<string, string | undefined>;

/** By code point, as Go sorts, whatever the locale. */
export function byName(one: { name: string }, other: { name: string }): number {
  return Number(one.name > other.name) - Number(one.name < other.name);
}

/** The user's arguments replace ours of the same name. The order is kubeadm's, since JSON patches count on it. */
export function commandFlags(defaults: Flags, extra: Argument[] = []): string[] {
  const kept = Object.entries(defaults).flatMap(([name, value]) =>
    value === undefined || extra.some((argument) => argument.name === name) ? [] : [{ name, value }],
  );
  return [...kept, ...extra]
    .toSorted((one, other) => byName(one, other) || byName({ name: one.value }, { name: other.value }))
    .map(({ name, value }) => `--${name}=${value}`);
}

/** Sorted by name. Of two with one name, the later wins. */
export function mergeByName<Item extends { name: string }>(...lists: (Item[] | undefined)[]): Item[] {
  const items = lists.flatMap((list) => list ?? []);
  return [...new Map(items.map((item) => [item.name, item])).values()].toSorted(byName);
}

export function proxyEnv({ proxyEnvironment = {} }: Pick<NodeSettings, 'proxyEnvironment'>): EnvVar[] {
  return Object.entries(publicProxyVariables(proxyEnvironment)).map(([name, value]) => ({ name, value }));
}
