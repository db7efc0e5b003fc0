import { expect } from 'vitest';
import { eventually } from '../../lab/eventually.ts';
import type { Host } from '../../lab/host.ts';
import { address4, gatewayNumber } from '../../lab/network.ts';

export const aMinute = { timeoutMs: 60_000, intervalMs: 1000 };
export const privateRegistry = `${address4(gatewayNumber)}:5000`;

/** Both patterns, in either order and close together. */
export function near({ source: one }: RegExp, { source: other }: RegExp): RegExp {
  return new RegExp(`(?:${one}).{0,200}(?:${other})|(?:${other}).{0,200}(?:${one})`, 'i');
}

export function either(...patterns: RegExp[]): RegExp {
  return new RegExp(patterns.map(({ source }) => source).join('|'), 'i');
}

export async function expectEvent(cp: Host, namespace: string, message: RegExp): Promise<void> {
  const messages = () => cp.kubectl('-n', namespace, 'get', 'events', '-o', 'jsonpath={.items[*].message}');
  await eventually(async () => expect(await messages()).toMatch(message), aMinute);
}
