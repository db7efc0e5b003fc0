// Who has an IPv4 address on this host's own segment. The kernel sends the ARP requests, so a firewall hides nobody.
import { cidrContains, parseCidr } from '../model/addresses.ts';
import { caught, failed } from '../model/failure.ts';
import type { Host } from './host.ts';
import { ConnectionError, type InterfaceAddress } from './network.ts';

const ANSWER_MS = 400;
/** The kernel ignores a new hardware address for a second after the last one, and then asks again. */
const SECOND_ANSWER_MS = 1000 + ANSWER_MS;
const BROADCAST = 'ff:ff:ff:ff:ff:ff';
const DISCARD_PORT = 9;

export interface Neighbour {
  hardwareAddress: string;
  /** Its other addresses that this host has used lately. */
  addresses: string[];
}

/** This host's own address on the segment that contains the given one. */
export function segmentOf({ network }: Host, address: string): InterfaceAddress | undefined {
  return network.addresses().find((own) => {
    const range = parseCidr(own.cidr);
    return own.interface !== 'lo' && own.address !== address && range && cidrContains(range, address);
  });
}

/** `eth0:1` is a label of an address on `eth0`. */
export function deviceOf(own: InterfaceAddress): string {
  return own.interface.replace(/:.*/, '');
}

/** These only refresh the kernel's cache, so they count as queries. */
async function neigh({ processes }: Host, ...words: string[]): Promise<string> {
  const { status, stdout, stderr } = await processes.query(['ip', '-4', 'neigh', ...words]);
  if (status === 0) return stdout;
  throw failed('command-failed', `\`ip neigh\` cannot tell who is on this host's network: ${stderr.trim()}`);
}

async function answerOf(host: Host, address: string, device: string): Promise<Neighbour | undefined> {
  const entries = [...(await neigh(host, 'show', 'dev', device)).matchAll(/^(\S+) .*?lladdr (\S+)/gm)];
  const hardwareAddress = entries.find(([, one]) => one === address)?.[2];
  if (!hardwareAddress || hardwareAddress === BROADCAST) return undefined;
  const addresses = entries.flatMap(([, one = '', link]) => (link === hardwareAddress && one !== address ? one : []));
  return { hardwareAddress, addresses };
}

/** Another host that answers for the address, even if this one has it too. */
export async function otherHolder(host: Host, address: string, device: string): Promise<Neighbour | undefined> {
  if (!host.network.addresses().some((own) => own.address === address)) {
    await neigh(host, 'flush', 'to', address, 'dev', device);
    await host.network.connect({ host: address, port: DISCARD_PORT }, ANSWER_MS).catch(caught(ConnectionError));
    return answerOf(host, address, device);
  }
  // No packet for an address of this host leaves it, but a probe of its cache entry does.
  await neigh(host, 'replace', address, 'lladdr', BROADCAST, 'nud', 'probe', 'dev', device);
  await host.clock.sleep(SECOND_ANSWER_MS);
  const answer = await answerOf(host, address, device);
  await neigh(host, 'flush', 'to', address, 'dev', device);
  return answer;
}

export function describeNeighbour({ hardwareAddress, addresses }: Neighbour): string {
  return addresses.length > 0 ? `${addresses.join(', ')} (${hardwareAddress})` : `the host at ${hardwareAddress}`;
}
