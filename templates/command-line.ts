import type { EnvVar } from 'kubernetes-types/core/v1';
import type { Argument, NodeSettings } from '../src/model/config.ts';
import { publicProxyVariables } from '../src/model/proxy.ts';
import { putsExtraFlagsLast } from '../src/model/releases.ts';

/** Flags by name. One whose value is undefined is left out. */
export type Flags = Record<string, string | undefined>;

/** By code point, as Go sorts, whatever the locale. */
export function byName(one: { name: string }, other: { name: string }): number {
  return Number(one.name > other.name) - Number(one.name < other.name);
}

/**
 * The user's arguments replace ours of the same name. The order is that of the kubeadm of `version`, since JSON patches
 * count on it. But repeats always stay in the user's order: the first `service-account-issuer` signs the tokens.
 */
export function commandFlags(defaults: Flags, extra: Argument[] = [], version?: string): string[] {
  const kept = Object.entries(defaults).flatMap(([name, value]) =>
    value === undefined || extra.some((argument) => argument.name === name) ? [] : [{ name, value }],
  );
  const all = [...kept.toSorted(byName), ...extra];
  return (version && !putsExtraFlagsLast(version) ? all.toSorted(byName) : all).map(
    ({ name, value }) => `--${name}=${value}`,
  );
}

/** As older releases of kubeadm and nodeboot ordered every command line: by name, and repeats by value. */
export function inEarlierOrder(flags: string[]): string[] {
  const nameOf = (flag: string): { name: string } => ({ name: flag.replace(/=.*/s, '') });
  return flags.toSorted((one, other) => byName(nameOf(one), nameOf(other)) || byName({ name: one }, { name: other }));
}

/** Sorted by name. Of two with one name, the later wins. */
export function mergeByName<Item extends { name: string }>(...lists: (Item[] | undefined)[]): Item[] {
  const items = lists.flatMap((list) => list ?? []);
  return [...new Map(items.map((item) => [item.name, item])).values()].toSorted(byName);
}

export function proxyEnv({ proxyEnvironment = {} }: Pick<NodeSettings, 'proxyEnvironment'>): EnvVar[] {
  return Object.entries(publicProxyVariables(proxyEnvironment)).map(([name, value]) => ({ name, value }));
}
