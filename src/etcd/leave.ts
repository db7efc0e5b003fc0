import type { Context } from '../host/context.ts';
import type { Host } from '../host/host.ts';
import { ConnectionError } from '../host/network.ts';
import { poll } from '../host/wait.ts';
import { splitHostPort } from '../model/addresses.ts';
import { failed, Failure } from '../model/failure.ts';
import { once } from '../model/once.ts';
import { DEFAULT_ETCD_DATA_DIR, manifestPath } from '../model/paths.ts';
import { attemptRead } from '../model/read.ts';
import { advice } from '../model/remedy.ts';
import { clientUrlOfPeer, reachEtcd, stackedEtcd } from './access.ts';
import type { EtcdClient } from './client.ts';
import { lostQuorum, rethrowExplained } from './errors.ts';
import { hasQuorum, isHealthy, memberHealth, type MemberHealth } from './health.ts';
import { readLocalMember, storedMembers, type StoredMember } from './local.ts';
import { memberAt, votersOf } from './member.ts';
import { guardQuorum, removeMember } from './membership.ts';

export interface RemovalOptions {
  certificatesDir: string;
  dataDir?: string;
  /** The journal's note of a join that has not finished. */
  joining?: { peerUrl: string };
  /** What the journal tells of the member, for when its manifest is gone. */
  recorded?: { peerUrl: string; isFounder: boolean };
  /** Set where the node's setup is known to have stopped early. Only then does a missing database prove anything. */
  neverStarted?: boolean;
  timeoutMs: number;
}

export type RemovalResult = 'left' | 'last-member' | 'not-a-member';

/** This node's member, as far as the host alone can tell. */
interface Identity {
  peerUrl?: string;
  /** Whether it began as the only member. */
  isFounder: boolean;
  /** The peer URLs of those that it began with. */
  firstPeers: string[];
  isHere(this: void, peerUrl: string): boolean;
  /** Reads the whole database, so it is for when nothing else tells. */
  stored(this: void): Promise<StoredMember[]>;
}

interface Membership {
  etcd: EtcdClient;
  members: MemberHealth[];
  own: MemberHealth;
}

const PEER_PROBE_MS = 2000;

function addressOf(peerUrl: string): { host: string; port: number } {
  const { host, port = 443 } = splitHostPort(peerUrl.replace(/^\w+:\/\//, ''));
  return { host, port };
}

async function identify({ files, network }: Host, { dataDir, joining, recorded }: RemovalOptions): Promise<Identity> {
  const local = await readLocalMember(files);
  const stored = once(() => storedMembers(files, dataDir ?? local?.dataDir ?? DEFAULT_ETCD_DATA_DIR));
  const isHere = (url: string): boolean => network.addresses().some(({ address }) => address === addressOf(url).host);
  const storedHere = async (): Promise<string | undefined> =>
    (await stored()).map(({ peerUrl }) => peerUrl).find(isHere);
  return {
    peerUrl: joining?.peerUrl ?? local?.peerUrl ?? (await storedHere()) ?? recorded?.peerUrl,
    isFounder: !joining && (local ? local.initialCluster.length === 1 : recorded?.isFounder === true),
    firstPeers: local?.initialCluster.map(({ peerUrl }) => peerUrl) ?? [],
    isHere,
    stored,
  };
}

/** What the database proves by itself. */
async function storedDeparture(
  { peerUrl, isFounder, stored }: Identity,
  { neverStarted }: RemovalOptions,
): Promise<RemovalResult | undefined> {
  const members = await stored();
  if (members.length === 0) return neverStarted && isFounder ? 'last-member' : undefined;
  const present = members.filter(({ removed }) => !removed);
  const own = members.filter((member) => member.peerUrl === peerUrl);
  if (own.length > 0 && own.every(({ removed }) => removed)) return 'not-a-member';
  const isAlone = new Set(present.map(({ id }) => id)).size === 1 && (isFounder || own.length > 0);
  return isAlone ? 'last-member' : undefined;
}

async function storedPeers({ stored }: Identity): Promise<string[]> {
  return (await stored()).filter(({ removed }) => !removed).map(({ peerUrl }) => peerUrl);
}

/** This node's own member is asked first, since a former peer may have been restored into another cluster. */
async function reach(context: Context, { certificatesDir }: RemovalOptions, identity: Identity): Promise<EtcdClient> {
  const { endpoints, tls } = await stackedEtcd(context.host.files, certificatesDir);
  const own = await attemptRead(() => reachEtcd(context, { endpoints: endpoints.slice(0, 1), tls }));
  if (own.status === 'found') return own.value;
  const stored = await storedPeers(identity);
  const peers = (stored.length > 0 ? stored : identity.firstPeers).flatMap(clientUrlOfPeer);
  return reachEtcd(context, { endpoints: [...endpoints, ...peers], tls });
}

async function membershipIn(
  etcd: EtcdClient,
  { peerUrl, isHere, stored }: Identity,
): Promise<RemovalResult | Membership> {
  const members = await memberHealth(etcd).catch(rethrowExplained);
  // After a change of address, a member announces its new client URL and keeps its old peer URL.
  const announced = members.find(({ clientUrls }) =>
    clientUrlOfPeer(peerUrl ?? '').some((url) => clientUrls.includes(url)),
  );
  const own = peerUrl
    ? (memberAt(members, peerUrl) ?? announced)
    : members.find(({ peerUrls }) => peerUrls.some(isHere));
  if (own) return votersOf(members).every((member) => member === own) ? 'last-member' : { etcd, members, own };
  // Without a quorum, the list may be from before this member joined.
  if (!hasQuorum(members)) throw new Failure('failed', [lostQuorum(members)]);
  if (peerUrl) return 'not-a-member';
  const ids = (await stored()).map(({ id }) => id);
  // Without a database, any member that is down may be this host's, from before a change of address.
  if (members.every((member) => (ids.length > 0 ? !ids.includes(member.id) : isHealthy(member)))) return 'not-a-member';
  throw failed('etcd-not-found', "No member has this host's address, so it is not known whose data this is.", {
    remedies: [advice(`Put ${manifestPath('etcd')} back.`)],
  });
}

/** Looks afresh before each attempt at `act`: other members may be joining or leaving at the same moment. */
async function depart(
  context: Context,
  leaving: RemovalOptions,
  act: (membership: Membership) => Promise<void> | void,
): Promise<RemovalResult> {
  const identity = await identify(context.host, leaving);
  if (leaving.neverStarted && !identity.peerUrl && (await identity.stored()).length === 0) return 'not-a-member';
  let etcd: EtcdClient | undefined;
  let departure: RemovalResult = 'left';
  const attempt = async (): Promise<RemovalResult> => {
    // The client is kept, since it knows the others after this node's own member has stopped.
    const found = await attemptRead(async () =>
      membershipIn((etcd ??= await reach(context, leaving, identity)), identity),
    );
    if (typeof found.value === 'string') return found.value;
    if (found.value) await act(found.value);
    if (found.status !== 'unreadable') return 'left';
    // A member that was running until now has written more since it was last read.
    const proven = await storedDeparture(etcd ? await identify(context.host, leaving) : identity, leaving);
    return proven ?? Promise.reject(found.failure);
  };
  await poll(context, {
    what: 'etcd to be able to do without this member',
    timeoutMs: leaving.timeoutMs,
    intervalMs: 250,
    async until() {
      const result = await attemptRead(attempt);
      if (result.status === 'unreadable') return { reason: result.failure.findings[0] };
      departure = result.value ?? departure;
      return true;
    },
  });
  return departure;
}

/** Takes this node's member out of etcd. If it throws, the member may still count. */
export function removeLocalMember(context: Context, leaving: RemovalOptions): Promise<RemovalResult> {
  return depart(context, leaving, ({ etcd, own }) => removeMember(context, etcd, own, 0));
}

/** How `removeLocalMember` would end. It changes nothing. */
export function checkMemberRemoval(context: Context, leaving: RemovalOptions): Promise<RemovalResult> {
  return depart(context, leaving, ({ members, own }) => guardQuorum(members, own));
}

/** Like `checkMemberRemoval`, for a member that is to stop and stay listed, so that it goes on counting against the quorum. */
export function checkMemberStop(context: Context, leaving: RemovalOptions): Promise<RemovalResult> {
  return depart(context, leaving, ({ members, own }) => {
    const after = members.map((member): MemberHealth => (member === own ? { ...own, state: 'unreachable' } : member));
    if (hasQuorum(after)) return;
    throw failed('etcd-quorum-guard', 'This member would stop without being removed, and the rest are no quorum.');
  });
}

/**
 * Whether each other member's host is up and refuses connections to etcd, for all of `timeoutMs`. Silence proves
 * nothing, since a host that is rebooting or cut off is silent too. Only the database names them all.
 */
export async function arePeersStopped({ host, progress }: Context, leaving: RemovalOptions): Promise<boolean> {
  const identity = await identify(host, leaving);
  const peers = (await storedPeers(identity)).filter((url) => url !== identity.peerUrl);
  const isRefused = (url: string): Promise<boolean> =>
    host.network.connect(addressOf(url), PEER_PROBE_MS).then(
      () => false,
      (error: unknown) => (error instanceof ConnectionError ? error.code === 'ECONNREFUSED' : Promise.reject(error)),
    );
  const deadline = host.clock.elapsed() + leaving.timeoutMs;
  while (peers.length > 0 && (await Promise.all(peers.map(isRefused))).every(Boolean)) {
    if (host.clock.elapsed() >= deadline) return true;
    progress('no member of etcd runs; waiting to see whether one starts');
    await host.clock.sleep(500);
  }
  return false;
}
