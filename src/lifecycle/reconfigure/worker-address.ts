// A worker whose kubelet is tied to an address with --node-ip.
import { outwardAddresses } from '../../diagnosis/checks/addresses.ts';
import { kubeletArgument } from '../../diagnosis/checks/kubelet-settings.ts';
import type { Host } from '../../host/host.ts';
import { routeTowards } from '../../host/routes.ts';
import { familyOf, scopeOf } from '../../model/addresses.ts';
import { argumentValue } from '../../model/arguments.ts';
import type { NodeSettings } from '../../model/config.ts';
import { invalid, refused } from '../../model/failure.ts';
import { targetOf } from '../../model/proxy.ts';
import { advice } from '../../model/remedy.ts';
import type { Session } from '../../state/session.ts';
import { isOnHost } from '../moved.ts';
import type { OpenNode } from '../open-node.ts';

/** Replaces each address that the host has lost with that of the interface which leads to the API server. */
async function followHost(host: Host, addresses: string, server: string): Promise<string> {
  const route = await routeTowards(host, targetOf(new URL(server)).host);
  const follow = (address: string): string => {
    if (!familyOf(address) || scopeOf(address) !== 'global' || isOnHost(host, address)) return address;
    const found = outwardAddresses(host).filter(
      (one) => one.interface === route?.interface && one.family === familyOf(address),
    );
    if (found[0] && found.length === 1) return found[0].address;
    const cause = `This host no longer has the kubelet's address ${address}, and nodeboot cannot tell which one replaces it.`;
    throw refused('address-changed', cause, { remedies: [advice('Give the new one with --node-ip.')] });
  };
  return addresses.split(',').map(follow).join();
}

/** The settings with the new address, and the value of `node-ip` in the kubelet's file that it replaces. */
export async function withWorkerAddress(
  session: Session,
  { installed, journal }: OpenNode,
  settings: NodeSettings,
  { server, nodeIp }: { server: string; nodeIp?: string },
): Promise<{ to: NodeSettings; move?: [string, string] }> {
  const { host } = session;
  const missing = nodeIp?.split(',').find((address) => !isOnHost(host, address));
  if (missing !== undefined) throw invalid('usage', `--node-ip must be an address of this host, not "${missing}".`);
  const init = await session.initSystem(journal.data.initSystem);
  // Without arguments of the settings, this finds only one that another file gives the kubelet.
  const other = await kubeletArgument(
    { host, init, node: { ...settings.node, kubeletExtraArgs: [] }, origins: [], finished: true },
    'node-ip',
  );
  const present = argumentValue(installed.kubeletArguments, 'node-ip');
  const declared = argumentValue(settings.node.kubeletExtraArgs, 'node-ip');
  const isLocal = (addresses = ''): boolean => addresses.split(',').every((one) => isOnHost(host, one));
  // An address that works is left to the merge, whether it is a new setting or a manual edit.
  if (!nodeIp && isLocal(other?.value ?? declared ?? present) && (other || present === undefined || isLocal(present)))
    return { to: settings };
  const wanted = other?.value ?? (isLocal(declared) ? declared : (present ?? declared));
  const address = nodeIp ?? (wanted && (await followHost(host, wanted, server)));
  if (!address || address === other?.value || (address === present && declared === undefined)) return { to: settings };
  if (other) {
    throw refused(
      'address-changed',
      `The kubelet gets --node-ip=${other.value} from ${other.chosenIn}, which is not nodeboot's to change.`,
      {
        remedies: [advice(`Set it to ${address} there.`), { kind: 'restart-service', service: 'kubelet' }],
      },
    );
  }
  const kubeletExtraArgs = [
    ...settings.node.kubeletExtraArgs.filter(({ name }) => name !== 'node-ip'),
    { name: 'node-ip', value: address },
  ];
  const fieldsFromFlags = settings.fieldsFromFlags && [
    ...new Set([...settings.fieldsFromFlags, 'nodeRegistration.kubeletExtraArgs.node-ip']),
  ];
  const to = { ...settings, node: { ...settings.node, kubeletExtraArgs }, fieldsFromFlags };
  return { to, move: present === undefined ? undefined : [present, address] };
}
