import type { Context } from '../../host/context.ts';
import type { InitSystem } from '../../init-systems/contract.ts';
import { podArguments } from '../../kube/manifest.ts';
import { familyOf, scopeOf } from '../../model/addresses.ts';
import { argumentValue } from '../../model/arguments.ts';
import type { NodeSettings } from '../../model/config.ts';
import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { KUBELET_FLAGS_ENV, manifestPath } from '../../model/paths.ts';
import { targetOf } from '../../model/proxy.ts';
import { advice } from '../../model/remedy.ts';
import { currentSettings } from '../../state/current-settings.ts';
import { openJournal } from '../../state/journal.ts';
import { describeAddresses, hasAddress } from '../checks/addresses.ts';
import { runChecks } from '../checks/all.ts';
import { checkContext } from '../checks/context.ts';
import type { DoctorContext } from './context.ts';

export async function examineHost(context: DoctorContext): Promise<Finding[]> {
  const { host, init, node } = context;
  const { settings } = await currentSettings(context, node, await openJournal(host.files), undefined, 0);
  const findings = await recheckHost(context, init, settings);
  // On an existing node, this means that the address has changed, which `examineAddress` reports.
  return findings.filter(({ id }) => id !== 'address-not-local');
}

/** The preflight checks that apply to a node that is already set up. */
export function recheckHost(context: Context, init: InitSystem, settings: NodeSettings): Promise<Finding[]> {
  const { node, localAPIEndpoint } = settings;
  const options = { node, localAPIEndpoint, cluster: settings, init, origins: [], resuming: true, finished: true };
  return runChecks(checkContext(context, { command: 'doctor', ...options }), 'all');
}

/** Compares the addresses in the node's files with those that the host has now. */
export function examineAddress({ host, node }: DoctorContext): Finding[] {
  const isGone = (address: string): boolean =>
    familyOf(address) !== undefined && scopeOf(address) === 'global' && !hasAddress(host, address);
  const listenUrls = argumentValue(podArguments(node.manifests.etcd), 'listen-peer-urls')?.split(',') ?? [];
  const etcdAddresses = listenUrls.filter((url) => URL.canParse(url)).map((url) => targetOf(new URL(url)).host);
  const nodeIps = argumentValue(node.kubeletArguments, 'node-ip')?.split(',') ?? [];
  const uses = [
    ...etcdAddresses.map((address) => ({ address, path: manifestPath('etcd'), needed: true })),
    ...nodeIps.map((address) => ({ address, path: KUBELET_FLAGS_ENV, needed: true })),
    // The API server only advertises its address, so it may be a NAT address.
    { address: node.localAPIEndpoint?.advertiseAddress ?? '', path: manifestPath('kube-apiserver'), needed: false },
  ].filter(({ address }) => isGone(address));
  const [first] = uses;
  if (!first) return [];

  const now = host.network.addresses().filter(({ address }) => familyOf(address) && scopeOf(address) === 'global');
  const cause = `This node was set up with the address ${first.address}, which no interface has any more. The host now has ${describeAddresses(now.slice(0, 4))}.`;
  return [
    (first.needed ? errorFinding : warningFinding)('address-changed', cause, {
      evidence: [{ source: 'still used in', lines: uses.map(({ path }) => path) }],
      remedies: [
        advice(
          `Restore the address, and make it static. Or move the node to its new address with nodeboot reconfigure.`,
        ),
      ],
    }),
  ];
}
