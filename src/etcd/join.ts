import type { Context } from '../host/context.ts';
import { ConnectionError } from '../host/network.ts';
import { probeConnection } from '../host/probe-connection.ts';
import { poll, waitFor, type Pending, type Watch } from '../host/wait.ts';
import { failed } from '../model/failure.ts';
import type { Finding } from '../model/finding.ts';
import { manifestPath } from '../model/paths.ts';
import { advice } from '../model/remedy.ts';
import { EtcdError, ignoreEtcdError, type EtcdClient } from './client.ts';
import { otherLearner, removal, retryingEtcd, whyNoNewMember } from './errors.ts';
import { isHealthy, memberHealth, throughHealthy, type MemberHealth } from './health.ts';
import { hasData, type LocalMember } from './local.ts';
import { labelOf, memberAt, peerAddress, votersOf, type Member } from './member.ts';
import { removeMember } from './membership.ts';

/** For adding this node's member. Each step reads the member list first, so an interrupted join can resume. */
export interface AddMemberContext extends Context {
  etcd: EtcdClient;
  local: LocalMember;
  timeoutMs: number;
  /** The address at which an earlier attempt of this node may have left a learner. */
  earlierPeerUrl?: string;
}

const PEER_PROBE_MS = 1700;
/** etcd rejects a new member until it has been connected to all the others for five seconds. */
const TRANSIENT_ERRORS = /unhealthy cluster|too many learner|Peer URLs already exists|leader changed/i;

function isOwnLearner({ earlierPeerUrl }: AddMemberContext, member: Member): boolean {
  return member.learner && member.peerUrls.includes(earlierPeerUrl ?? '');
}

/** Whether etcd has a member for this node that can start from what is on this disk. */
async function hasOwnMember({ host, local }: AddMemberContext, members: Member[]): Promise<boolean> {
  const member = memberAt(members, local.peerUrl);
  return !!member && (member.name === '' || hasData(host.files, local.dataDir));
}

function refuseConflicts(context: AddMemberContext, members: MemberHealth[]): void {
  const { name, peerUrl } = context.local;
  const others = members.filter((member) => !isOwnLearner(context, member));
  const stale = memberAt(others, peerUrl);
  if (stale) {
    const cause = `etcd still has the member ${labelOf(stale)} at this node's address, ${peerUrl}, but its data is not on this host.`;
    throw failed('etcd-member-conflict', cause, { remedies: [removal('If this node replaces it', stale)] });
  }
  const sameName = others.find((member) => member.name === name && isHealthy(member));
  if (sameName) {
    throw failed('etcd-member-conflict', `etcd has a healthy member named ${name} at ${sameName.peerUrls.join(',')}.`, {
      remedies: [advice('Give this node another name with --node-name.')],
    });
  }
}

async function unreachablePeer({ host }: Context, members: Member[]): Promise<Pending | undefined> {
  const probes = votersOf(members).flatMap(({ peerUrls: [url] }) =>
    url ? host.network.connect(peerAddress(url), PEER_PROBE_MS) : [],
  );
  try {
    await Promise.all(probes);
    return undefined;
  } catch (error) {
    if (!(error instanceof ConnectionError)) throw error;
    return { reason: await probeConnection(host, error, "etcd's peer port") };
  }
}

/** An unhealthy member blocks the addition, but it may recover, or be removed from another terminal. */
export function waitUntilMemberCanBeAdded(context: AddMemberContext): Promise<void> {
  const until = retryingEtcd(async () => {
    const members = await memberHealth(context.etcd);
    if (await hasOwnMember(context, members)) return true;
    refuseConflicts(context, members);
    const reason = whyNoNewMember(members);
    return reason ? { reason } : ((await unreachablePeer(context, members)) ?? true);
  });
  return poll(context, { what: "etcd's members", timeoutMs: context.timeoutMs, intervalMs: 250, until });
}

/** Returns all members, including this node's, and whether it had to be added. `beforeAdding` records the intent. */
export async function addLocalLearner(
  context: AddMemberContext,
  beforeAdding: () => Promise<void>,
): Promise<{ members: Member[]; added: boolean }> {
  const { etcd, local, timeoutMs } = context;
  let members: Member[] = [];
  let added = false;
  const until = retryingEtcd(async () => {
    let present = await memberHealth(etcd);
    members = present;
    if (await hasOwnMember(context, present)) return true;
    refuseConflicts(context, present);
    const reason = whyNoNewMember(present);
    if (reason) return { reason };

    const learner = present.find((member) => member.learner);
    if (learner && !isOwnLearner(context, learner)) return { reason: otherLearner(learner) };
    if (learner) await removeMember(context, etcd, learner, timeoutMs);
    present = present.filter((member) => member !== learner);
    if (!added) {
      await removeStaleData(context);
      await beforeAdding();
      added = true;
    }
    try {
      members = await throughHealthy(etcd, present).addLearner(local.peerUrl, present);
      return true;
    } catch (error) {
      if (error instanceof EtcdError && TRANSIENT_ERRORS.test(error.message))
        return { progress: 'the cluster is not ready yet' };
      throw error;
    }
  });
  await poll(context, { what: 'etcd to accept a new member', timeoutMs, intervalMs: 200, until });
  return { members, added };
}

/** A new member has to start empty. What an earlier learner left is only a copy of what the cluster holds. */
async function removeStaleData(context: AddMemberContext): Promise<void> {
  const { host, local, earlierPeerUrl, timeoutMs } = context;
  const data = `${local.dataDir}/member`;
  if (earlierPeerUrl === undefined) {
    if (!(await host.files.exists(data))) return;
    throw failed('etcd-data-foreign', `${data} contains data, but this node is not a member of the cluster's etcd.`, {
      remedies: [advice(`Move ${data} elsewhere if you need it, or run nodeboot reset.`)],
    });
  }
  await host.files.remove(manifestPath('etcd'));
  const { host: address, port } = peerAddress(earlierPeerUrl);
  const until = async (): Promise<boolean> => (await host.network.listenError(port, address)) !== 'EADDRINUSE';
  await waitFor(context, { what: "the earlier attempt's etcd to stop", timeoutMs, until });
  await host.files.remove(data);
}

/** The value of `--initial-cluster`. A member that has not started is named by its ID. */
export function initialClusterOf(members: Member[], { name, peerUrl }: LocalMember): string {
  const nameOf = (member: Member): string => (member.peerUrls.includes(peerUrl) ? name : labelOf(member));
  return members.flatMap((member) => member.peerUrls.map((url) => `${nameOf(member)}=${url}`)).join(',');
}

/** Promotes only a learner that is running and reachable, since a voting member that is down counts against the quorum. */
export async function promoteLocalLearner(
  context: AddMemberContext,
  member: Member,
  watch: Watch,
  whyUnreachable: () => Promise<Finding | undefined>,
): Promise<void> {
  const { etcd, local, timeoutMs } = context;
  const isRunning = async (): Promise<boolean> => {
    const status = await etcd.at(local.clientUrl).status().catch(ignoreEtcdError);
    return status?.id === member.id && status.leader !== undefined;
  };
  await waitFor(context, { what: "this node's etcd", timeoutMs, until: isRunning, watch });
  if (!member.learner) return;

  const until = retryingEtcd(async () => {
    const members = await memberHealth(etcd);
    const own = members.find(({ id }) => id === member.id);
    // Only in a preview is the member not there yet.
    if (own && !own.learner) return true;
    if (own && !isHealthy(own)) return { progress: 'it is not responding' };
    const reason = own && (await whyUnreachable());
    if (reason) return { reason: { ...reason, severity: 'warning' } };
    try {
      await throughHealthy(etcd, members).promote({ ...member, name: local.name });
      return true;
    } catch (error) {
      if (error instanceof EtcdError && /in sync with leader/.test(error.message)) return { progress: 'catching up' };
      throw error;
    }
  });
  await poll(context, { what: "this node's etcd learner to be promoted", timeoutMs, until, watch });
}

/** Removes a learner that did not start, since it would block every other join. It is tried once. */
export async function removeLocalLearner(context: AddMemberContext): Promise<void> {
  const { host, etcd, local } = context;
  const member = memberAt(await etcd.members(), local.peerUrl);
  if (!member?.learner) return;
  await removeMember(context, etcd, member, 0);
  await host.files.remove(manifestPath('etcd'));
}
