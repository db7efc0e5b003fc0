// Defaults that this host supplied, and that cannot work.
import type { Host } from '../../host/host.ts';
import { scopeOf } from '../../model/addresses.ts';
import { nodeNameOf } from '../defaults.ts';
import type { Document } from '../document.ts';
import type { Path } from '../reader/tree.ts';
import { quote } from '../report.ts';
import { isDnsName } from '../schema/values.ts';

export function checkHostName(host: Host, node: Document<'InitConfiguration' | 'JoinConfiguration'>): void {
  const name = nodeNameOf(host, node.contents().nodeRegistration);
  if (isDnsName(name) || name !== nodeNameOf(host)) return;
  const text = `is this host's name, ${quote(name)}, but a Node's name may contain only letters, digits, - and dots.`;
  node.error('nodeRegistration.name', text, 'Set another with --node-name.');
}

/** Runs after defaulting, which has already looked for a global address on the loopback interface. */
export function checkLoopback(node: Document, endpoint: Path, address: string): void {
  if (scopeOf(address) !== 'loopback') return;
  const text = `is ${address}, a loopback address, at which no pod or other node could reach the API.`;
  node.error(`${endpoint}.advertiseAddress`, text, "Set another address, or leave it out to use the default route's.");
}
