import type { Context } from '../host/context.ts';
import type { Host } from '../host/host.ts';
import { ConnectionError } from '../host/network.ts';
import { poll } from '../host/wait.ts';
import { failed, Failure } from '../model/failure.ts';
import { once } from '../model/once.ts';
import { DEFAULT_ETCD_DATA_DIR, manifestPath } from '../model/paths.ts';
import { attemptRead } from '../model/read.ts';
import { advice } from '../model/remedy.ts';
import { clientUrlOfPeer, reachEtcd, stackedEtcd } from './access.ts';
import type { EtcdClient } from './client.ts';
import { lostQuorum, rethrowExplained } from './errors.ts';
import { hasQuorum, isHealthy, memberHealth, type MemberHealth } from './health.ts';
import { peerUrlsOf, readLocalMember, storedMembers, type StoredMember } from './local.ts';
import { memberAt, peerAddress, votersOf } from './member.ts';
import { guardQuorum, removeMember } from './membership.ts';

export interface RemovalOptions {
  certificatesDir: string;
  dataDir?: string;
  /** From the state file: a join that has not finished. */
  joining?: { peerUrl: string };
  /** From the state file: the member, in case its manifest is gone. */
  recorded?: { peerUrl: string; isFounder: boolean };
  /** Set if the node's setup is known to have stopped early. Only then does a missing database prove anything. */
  neverStarted?: boolean;
  timeoutMs: number;
}

export type RemovalResult = 'left' | 'last-member' | 'not-a-member';

/** This node's member, according to this host's files. */
interface LocalIdentity {
  peerUrl?: string;
  /** Whether it started as the only member. */
  isFounder: boolean;
  /** The peer URLs in its `--initial-cluster`. */
  initialPeers: string[];
  isHere(this: void, peerUrl: string): boolean;
  /** Reads the whole database, so it is a last resort. */
  stored(this: void): Promise<StoredMember[]>;
}

interface Membership {
  etcd: EtcdClient;
  members: MemberHealth[];
  own: MemberHealth;
}

const PEER_PROBE_MS = 2000;

async function identify({ files, network }: Host, options: RemovalOptions): Promise<LocalIdentity> {
  const { dataDir, joining, recorded } = options;
  const local = await readLocalMember(files);
  const stored = once(() => storedMembers(files, dataDir ?? local?.dataDir ?? DEFAULT_ETCD_DATA_DIR));
  const isHere = (url: string): boolean => network.addresses().some(({ address }) => address === peerAddress(url).host);
  const storedHere = async (): Promise<string | undefined> =>
    (await stored()).map(({ peerUrl }) => peerUrl).find(isHere);
  return {
    peerUrl: joining?.peerUrl ?? local?.peerUrl ?? (await storedHere()) ?? recorded?.peerUrl,
    isFounder: !joining && (local ? local.initialCluster.length === 1 : recorded?.isFounder === true),
    initialPeers: local?.initialCluster.map(({ peerUrl }) => peerUrl) ?? [],
    isHere,
    stored,
  };
}

/** The result that the member's database proves without a running etcd. */
async function resultFromDatabase(
  { peerUrl, isFounder, stored }: LocalIdentity,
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

/** This node's own member is asked first, since a former peer may have been restored into another cluster. */
async function reach(context: Context, options: RemovalOptions, identity: LocalIdentity): Promise<EtcdClient> {
  const { endpoints, tls } = await stackedEtcd(context.host.files, options.certificatesDir);
  const own = await attemptRead(() => reachEtcd(context, { endpoints: endpoints.slice(0, 1), tls }));
  if (own.status === 'found') return own.value;
  const stored = peerUrlsOf(await identity.stored());
  const peers = (stored.length > 0 ? stored : identity.initialPeers).flatMap(clientUrlOfPeer);
  return reachEtcd(context, { endpoints: [...endpoints, ...peers], tls });
}

async function membershipIn(
  etcd: EtcdClient,
  { peerUrl, isHere, stored }: LocalIdentity,
): Promise<RemovalResult | Membership> {
  const members = await memberHealth(etcd).catch(rethrowExplained);
  // After a change of address, a member advertises its new client URL and keeps its old peer URL.
  const advertised = members.find(({ clientUrls }) =>
    clientUrlOfPeer(peerUrl ?? '').some((url) => clientUrls.includes(url)),
  );
  const own = peerUrl
    ? (memberAt(members, peerUrl) ?? advertised)
    : members.find(({ peerUrls }) => peerUrls.some(isHere));
  if (own) return votersOf(members).every((member) => member === own) ? 'last-member' : { etcd, members, own };
  // Without a quorum, the list may be from before this member joined.
  if (!hasQuorum(members)) throw new Failure('failed', [lostQuorum(members)]);
  if (peerUrl) return 'not-a-member';
  const ids = (await stored()).map(({ id }) => id);
  // Without a database, any member that is down may be this host's, from before a change of address.
  if (members.every((member) => (ids.length > 0 ? !ids.includes(member.id) : isHealthy(member)))) return 'not-a-member';
  const cause =
    "No etcd member has this host's address, so nodeboot cannot tell which member this host's data belongs to.";
  throw failed('etcd-not-found', cause, { remedies: [advice(`Restore ${manifestPath('etcd')}.`)] });
}

/** Lists the members again before each attempt at `act`: other members may be joining or leaving at the same moment. */
async function withMembership(
  context: Context,
  options: RemovalOptions,
  act: (membership: Membership) => Promise<void> | void,
): Promise<RemovalResult> {
  const identity = await identify(context.host, options);
  if (options.neverStarted && !identity.peerUrl && (await identity.stored()).length === 0) return 'not-a-member';
  let etcd: EtcdClient | undefined;
  let outcome: RemovalResult = 'left';
  const attempt = async (): Promise<RemovalResult> => {
    // The client is kept, since it knows the others after this node's own member has stopped.
    const found = await attemptRead(async () =>
      membershipIn((etcd ??= await reach(context, options, identity)), identity),
    );
    if (typeof found.value === 'string') return found.value;
    if (found.value) await act(found.value);
    if (found.status !== 'unreadable') return 'left';
    // A member that was running until now has written more since it was last read.
    const proven = await resultFromDatabase(etcd ? await identify(context.host, options) : identity, options);
    return proven ?? Promise.reject(found.failure);
  };
  await poll(context, {
    what: 'etcd to allow removing this member',
    timeoutMs: options.timeoutMs,
    intervalMs: 250,
    async until() {
      const result = await attemptRead(attempt);
      if (result.status === 'unreadable') return { reason: result.failure.findings[0] };
      outcome = result.value ?? outcome;
      return true;
    },
  });
  return outcome;
}

/** If it throws, the member may still count towards the quorum. */
export function removeLocalMember(context: Context, options: RemovalOptions): Promise<RemovalResult> {
  return withMembership(context, options, ({ etcd, own }) => removeMember(context, etcd, own, 0));
}

/** How `removeLocalMember` would end. It changes nothing. */
export function checkMemberRemoval(context: Context, options: RemovalOptions): Promise<RemovalResult> {
  return withMembership(context, options, ({ members, own }) => guardQuorum(members, own));
}

/** Like `checkMemberRemoval`, for a member that is to stop and stay listed, so that it still counts against the quorum. */
export function checkMemberStop(context: Context, options: RemovalOptions): Promise<RemovalResult> {
  return withMembership(context, options, ({ members, own }) => {
    const after = members.map((member): MemberHealth => (member === own ? { ...own, state: 'unreachable' } : member));
    if (hasQuorum(after)) return;
    const cause = 'This member would stop without being removed, and the remaining members would have no quorum.';
    throw failed('etcd-quorum-guard', cause);
  });
}

/**
 * Whether each other member's host is up and refuses connections to etcd, for all of `timeoutMs`. A timeout
 * proves nothing, since the host may be rebooting or partitioned. Only the database lists all the members.
 */
export async function arePeersStopped({ host, progress }: Context, options: RemovalOptions): Promise<boolean> {
  const identity = await identify(host, options);
  const peers = peerUrlsOf(await identity.stored()).filter((url) => url !== identity.peerUrl);
  const isRefused = (url: string): Promise<boolean> =>
    host.network.connect(peerAddress(url), PEER_PROBE_MS).then(
      () => false,
      (error: unknown) => (error instanceof ConnectionError ? error.code === 'ECONNREFUSED' : Promise.reject(error)),
    );
  const deadline = host.clock.elapsed() + options.timeoutMs;
  while (peers.length > 0 && (await Promise.all(peers.map(isRefused))).every(Boolean)) {
    if (host.clock.elapsed() >= deadline) return true;
    progress('no etcd member is running; waiting to see whether one starts');
    await host.clock.sleep(500);
  }
  return false;
}
