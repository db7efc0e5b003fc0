import { podArguments } from '../../kube/manifest.ts';
import { canonicalAddress, familyOf, scopeOf } from '../../model/addresses.ts';
import { argumentValue } from '../../model/arguments.ts';
import { errorFinding, warningFinding, type Finding } from '../../model/finding.ts';
import { KUBELET_FLAGS_ENV, manifestPath } from '../../model/paths.ts';
import { advice } from '../../model/remedy.ts';
import type { DoctorContext } from './context.ts';

/** Compares the addresses in the node's files with those that the host has now. */
export function examineAddress({ host, node }: DoctorContext): Finding[] {
  const present = host.network.addresses().filter(({ address }) => familyOf(address));
  const isGone = (address: string): boolean =>
    familyOf(address) !== undefined &&
    scopeOf(address) === 'global' &&
    !present.some((one) => canonicalAddress(one.address) === canonicalAddress(address));
  const listenUrls = argumentValue(podArguments(node.manifests.etcd), 'listen-peer-urls')?.split(',') ?? [];
  const uses = [
    ...listenUrls
      .filter((url) => URL.canParse(url))
      .map((url) => ({
        address: new URL(url).hostname.replace(/^\[|\]$/g, ''),
        path: manifestPath('etcd'),
        needed: true,
      })),
    ...(argumentValue(node.kubeletArguments, 'node-ip')?.split(',') ?? []).map((address) => ({
      address,
      path: KUBELET_FLAGS_ENV,
      needed: true,
    })),
    // The API server only advertises its address, so it may be a NAT address.
    { address: node.localAPIEndpoint?.advertiseAddress ?? '', path: manifestPath('kube-apiserver'), needed: false },
  ].filter(({ address }) => isGone(address));
  const [first] = uses;
  if (!first) return [];

  const now = present
    .filter(({ address }) => scopeOf(address) === 'global')
    .map((one) => `${one.address} (${one.interface})`);
  const cause = `This node was set up with the address ${first.address}, which no interface has any more. The host now has ${now.slice(0, 4).join(', ') || 'none'}.`;
  const move =
    node.role === 'worker'
      ? `Or correct --node-ip in ${KUBELET_FLAGS_ENV} and restart the kubelet.`
      : 'Or move the node to its new address with nodeboot reconfigure.';
  return [
    (first.needed ? errorFinding : warningFinding)('address-changed', cause, {
      evidence: [{ source: 'still used in', lines: uses.map(({ path }) => path) }],
      remedies: [advice(`Restore the address, and make it static. ${move}`)],
    }),
  ];
}
