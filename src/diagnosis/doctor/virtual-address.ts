import { KEEPALIVED, TAKEOVER_MS } from '../../../templates/keepalived.ts';
import type { Host } from '../../host/host.ts';
import { describeNeighbour, deviceOf, otherHolder, segmentOf } from '../../host/neighbours.ts';
import type { InitSystem, LogMark } from '../../init-systems/contract.ts';
import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { advice, command } from '../../model/remedy.ts';
import { openJournal } from '../../state/journal.ts';
import { configuredAddress } from '../../state/virtual-address.ts';
import { hasAddress } from '../checks/addresses.ts';
import type { DoctorContext } from './context.ts';

export function twoHolders(address: string, holders: string[]): Finding {
  const cause = `The virtual address ${address} has ${holders.length} holders: ${holders.join(' and ')}. Clients reach now one and now another.`;
  return errorFinding('virtual-address-shared', cause, {
    remedies: [
      advice(
        'If they are control planes, let VRRP (IP protocol 112, to 224.0.0.18) pass between them, in their firewalls and in the network. Otherwise take the address off the other host.',
      ),
    ],
  });
}

export function noHolder(address: string): Finding {
  return errorFinding('virtual-address-unheld', `No host holds the virtual address ${address}.`, {
    remedies: [advice(`Start the service ${KEEPALIVED} on the control planes. \`nodeboot doctor\` there says how.`)],
  });
}

export async function keepalivedDown(init: InitSystem, since?: LogMark): Promise<Finding | undefined> {
  const { status } = await init.state(KEEPALIVED);
  if (status === 'running' || status === 'unknown') return undefined;
  const how = { absent: 'has no service', stopped: 'is stopped', exiting: 'keeps exiting' }[status];
  const fix =
    status === 'absent'
      ? command('Set it up:', 'nodeboot', 'reconfigure')
      : ({ kind: status === 'stopped' ? 'enable-service' : 'read-log', service: KEEPALIVED } as const);
  return errorFinding('keepalived-not-running', `keepalived ${how}, so this node cannot hold the virtual address.`, {
    evidence: status === 'exiting' ? [await init.readLog(KEEPALIVED, { since, maxLines: 8 })] : [],
    remedies: [fix],
  });
}

/** Only a holder can find a second one: any other host hears just the first to answer. */
export async function checkHolders(host: Host, address: string, name: string): Promise<Finding | undefined> {
  const own = segmentOf(host, address);
  if (!own) return undefined;
  const other = await otherHolder(host, address, deviceOf(own));
  if (hasAddress(host, address)) return other && twoHolders(address, [name, describeNeighbour(other)]);
  return other ? undefined : noHolder(address);
}

/** A worker knows it from the settings that it last read. */
export async function virtualAddressOf({ files }: Host): Promise<string | undefined> {
  const journal = await openJournal(files).catch(() => undefined);
  return (await configuredAddress(files)) ?? journal?.data.settings?.nodeboot?.virtualAddress;
}

export async function examineVirtualAddress(
  { host, init, node }: DoctorContext,
  address: string,
  { forStatus = false },
): Promise<Finding[]> {
  const findings: Finding[] = [];
  if (node.role === 'control-plane') {
    const down = await keepalivedDown(init);
    if (down) findings.push(down);
    else if (!(await init.state(KEEPALIVED)).enabled) {
      const remedies = [{ kind: 'enable-service', service: KEEPALIVED } as const];
      findings.push(warningFinding('keepalived-not-running', 'keepalived will not start at boot.', { remedies }));
    }
  }
  if (forStatus || !(await checkHolders(host, address, node.name))) return findings;
  // The address may just have been moving.
  await host.clock.sleep(TAKEOVER_MS);
  return [...findings, (await checkHolders(host, address, node.name)) ?? []].flat();
}
