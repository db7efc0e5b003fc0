import { localMemberHealth } from '../../etcd/access.ts';
import { readLocalMember, storedPeerUrls } from '../../etcd/local.ts';
import type { Context } from '../../host/context.ts';
import { splitHostPort } from '../../model/addresses.ts';
import { isControlPlane, type ControlPlaneSettings, type NodeSettings } from '../../model/config.ts';
import { refused } from '../../model/failure.ts';
import { sameMeaning, type Difference } from '../../model/json.ts';
import { targetOf } from '../../model/proxy.ts';
import { attemptRead } from '../../model/read.ts';
import { advice, command } from '../../model/remedy.ts';
import { differenceEvidence, whyImmutable } from '../../node/set-up/compare.ts';
import type { InstalledNode } from '../../state/installed-node.ts';
import { isEtcdDowngrade } from '../etcd-version.ts';
import { isOnHost, movedTo } from '../moved.ts';
import { meaningfulDifferences } from './desired.ts';

const CONNECT_TIMEOUT_MS = 3000;

/** `isAlways` is false for a field that may be set if it was unset. */
const IMMUTABLE_FIELDS: [field: string, isAlways: boolean, why: string][] = [
  ['kubernetesVersion', true, 'use `nodeboot upgrade apply` to change the version'],
  ['networking.dnsDomain', true, "it is in the issuer of every pod's token and in every pod's resolv.conf"],
  ['networking.podSubnet', false, 'Nodes have pod CIDRs from the old range'],
  ['controlPlaneEndpoint', false, "every kubelet and every user's kubeconfig uses the old endpoint"],
  ['NodebootConfiguration.virtualAddress', false, 'nodes and users reach the API server there'],
  ['nodeRegistration.criSocket', true, "the node's pods are in the old runtime"],
];

function whyUnsafe(difference: Difference): string | undefined {
  const { field, before } = difference;
  const fixed = IMMUTABLE_FIELDS.find(([name, isAlways]) => name === field && (isAlways || before !== undefined));
  return fixed?.[2] ?? whyImmutable(difference);
}

/** The clients of an endpoint that was this node's own address can still use that, as if there had been none. */
function givesWayToVirtualAddress({ field, before, after }: Difference, to: NodeSettings): boolean {
  const [old, next] = [before, after].map((endpoint) => typeof endpoint === 'string' && splitHostPort(endpoint).host);
  const isOwn = old === to.localAPIEndpoint?.advertiseAddress;
  return field === 'controlPlaneEndpoint' && isOwn && next === to.nodeboot?.virtualAddress;
}

export function refuseUnsafe(node: InstalledNode, from: NodeSettings, to: NodeSettings): void {
  const isMoving =
    isControlPlane(from) && isControlPlane(to) && !sameMeaning(from.localAPIEndpoint, to.localAPIEndpoint);
  const found = meaningfulDifferences(isMoving ? movedTo(from, from.localAPIEndpoint, to.localAPIEndpoint) : from, to);
  const unsafe = found.flatMap((difference) => {
    if (givesWayToVirtualAddress(difference, to)) return [];
    const isOlderEtcd = difference.field === 'etcd.local.imageTag' && isEtcdDowngrade(node, to);
    const why = isOlderEtcd ? 'downgrading etcd may corrupt its data' : whyUnsafe(difference);
    return why ? { ...difference, cause: `${difference.field} cannot change: ${why}.` } : [];
  });
  if (unsafe.length === 0) return;
  throw refused('change-unsafe', unsafe.map(({ cause }) => cause).join(' '), {
    evidence: differenceEvidence(unsafe),
    remedies: [advice('Set the current value in the file. Nothing was changed.')],
  });
}

/**
 * A stopped member's database may list peers that were removed since, so only those that answer count. If none answers,
 * there is no quorum to lose.
 */
async function otherPeers(context: Context): Promise<string[]> {
  const { host } = context;
  const local = await readLocalMember(host.files);
  if (!local) return [];
  const isUp = isOnHost(host, targetOf(new URL(local.peerUrl)).host);
  const members = isUp ? (await attemptRead(() => localMemberHealth(context))).value?.members : undefined;
  if (members)
    return members.length > 1 ? members.flatMap(({ peerUrls }) => peerUrls).filter((url) => url !== local.peerUrl) : [];
  const stored = (await storedPeerUrls(host.files, local.dataDir)).filter((url) => url !== local.peerUrl);
  const answering = stored.map(async (url) => {
    const target = targetOf(new URL(url));
    if (isOnHost(host, target.host)) return [];
    return host.network.connect(target, CONNECT_TIMEOUT_MS).then(
      () => [url],
      () => [],
    );
  });
  return (await Promise.all(answering)).flat();
}

export async function refuseBadMove(
  context: Context,
  from: ControlPlaneSettings,
  to: ControlPlaneSettings,
): Promise<void> {
  const { advertiseAddress } = to.localAPIEndpoint;
  if (to.cluster.etcd.local && !isOnHost(context.host, advertiseAddress)) {
    const cause = `No interface of this host has the address ${advertiseAddress}, which etcd must bind.`;
    const fix = 'Set a local address in localAPIEndpoint.advertiseAddress, or with --apiserver-advertise-address.';
    throw refused('address-not-local', cause, { remedies: [advice(fix)] });
  }
  const peers = advertiseAddress === from.localAPIEndpoint.advertiseAddress ? [] : await otherPeers(context);
  if (peers.length === 0) return;
  const cause = "A control-plane node can change its address only if it is etcd's only member.";
  throw refused('change-unsafe', cause, {
    evidence: [{ source: "etcd's other members", lines: peers }],
    remedies: [
      command('On another control-plane node:', 'nodeboot', 'etcd', 'remove', from.node.name, '--delete-node'),
      advice('Then reset this host, and join it again at its new address.'),
    ],
  });
}
