import { explainConnection } from '../host/connection.ts';
import type { Context } from '../host/context.ts';
import { ConnectionError } from '../host/network.ts';
import { poll, waitFor, type Pending, type Watch } from '../host/wait.ts';
import { splitHostPort } from '../model/addresses.ts';
import { failed } from '../model/failure.ts';
import { manifestPath } from '../model/paths.ts';
import { advice } from '../model/remedy.ts';
import { EtcdError, isEtcdError, type EtcdClient } from './client.ts';
import { otherLearner, removal, retryingEtcd, whyNoNewMember } from './errors.ts';
import { isHealthy, memberHealth, throughHealthy, type MemberHealth } from './health.ts';
import { hasData, type LocalMember } from './local.ts';
import { labelOf, memberAt, votersOf, type Member } from './member.ts';
import { removeMember } from './membership.ts';

/** One node's way into etcd. Each step looks before it acts, so a killed join goes on from wherever it stopped. */
export interface AddMemberContext extends Context {
  etcd: EtcdClient;
  local: LocalMember;
  timeoutMs: number;
  /** The address at which an earlier attempt of this node may have left a learner. */
  earlierPeerUrl?: string;
}

const PEER_PROBE_MS = 1700;
/** etcd takes no new member until it has been connected to all the others for five seconds. */
const SETTLING = /unhealthy cluster|too many learner|Peer URLs already exists|leader changed/i;

function isOwnLearner({ earlierPeerUrl }: AddMemberContext, member: Member): boolean {
  return member.learner && member.peerUrls.includes(earlierPeerUrl ?? '');
}

/** This node's member, if etcd has one that can start from what is on this disk. */
async function ownMember<M extends Member>(joining: AddMemberContext, members: M[]): Promise<M | undefined> {
  const member = memberAt(members, joining.local.peerUrl);
  const canStart = member && (member.name === '' || (await hasData(joining.host.files, joining.local.dataDir)));
  return canStart ? member : undefined;
}

function refuseConflicts(joining: AddMemberContext, members: MemberHealth[]): void {
  const { name, peerUrl } = joining.local;
  const others = members.filter((member) => !isOwnLearner(joining, member));
  const ghost = memberAt(others, peerUrl);
  if (ghost) {
    const cause = `etcd still has the member ${labelOf(ghost)} at this node's address, ${peerUrl}, and its data is not here.`;
    throw failed('etcd-member-conflict', cause, { remedies: [removal('If this node replaces it', ghost)] });
  }
  const namesake = others.find((member) => member.name === name && isHealthy(member));
  if (namesake) {
    throw failed('etcd-member-conflict', `etcd has a working member named ${name} at ${namesake.peerUrls.join(',')}.`, {
      remedies: [advice('Give this node another name with --node-name.')],
    });
  }
}

async function unreachablePeer({ host }: Context, members: Member[]): Promise<Pending | undefined> {
  const probes = votersOf(members).flatMap(({ peerUrls: [url] }) => {
    if (!url) return [];
    const { host: name, port = 443 } = splitHostPort(new URL(url).host);
    return host.network.connect({ host: name, port }, PEER_PROBE_MS);
  });
  try {
    await Promise.all(probes);
    return undefined;
  } catch (error) {
    if (!(error instanceof ConnectionError)) throw error;
    return { reason: explainConnection(error, "etcd's peer port") };
  }
}

/** Waits until etcd could take this node. A dead member may come back, or be removed from another terminal. */
export function waitUntilMemberCanBeAdded(joining: AddMemberContext): Promise<void> {
  const until = retryingEtcd(async () => {
    const members = await memberHealth(joining.etcd);
    if (await ownMember(joining, members)) return true;
    refuseConflicts(joining, members);
    const reason = whyNoNewMember(members);
    return reason ? { reason } : ((await unreachablePeer(joining, members)) ?? true);
  });
  return poll(joining, { what: "etcd's members", timeoutMs: joining.timeoutMs, intervalMs: 250, until });
}

/** Returns all members, this node's among them, and whether it had to be added. `beforeAdding` notes the intent. */
export async function addLocalLearner(
  joining: AddMemberContext,
  beforeAdding: () => Promise<void>,
): Promise<{ members: Member[]; added: boolean }> {
  const { etcd, local, timeoutMs } = joining;
  let members: Member[] = [];
  let added = false;
  const until = retryingEtcd(async () => {
    let present = await memberHealth(etcd);
    members = present;
    if (await ownMember(joining, present)) return true;
    refuseConflicts(joining, present);
    const reason = whyNoNewMember(present);
    if (reason) return { reason };

    const learner = present.find((member) => member.learner);
    if (learner && !isOwnLearner(joining, learner)) return { reason: otherLearner(learner) };
    if (learner) await removeMember(joining, etcd, learner, timeoutMs);
    present = present.filter((member) => member !== learner);
    if (!added) {
      await clearTheWay(joining);
      await beforeAdding();
      added = true;
    }
    try {
      members = await throughHealthy(etcd, present).addLearner(local.peerUrl, present);
      return true;
    } catch (error) {
      if (error instanceof EtcdError && SETTLING.test(error.message)) return { progress: 'its members are settling' };
      throw error;
    }
  });
  await poll(joining, { what: 'etcd to take a new member', timeoutMs, intervalMs: 200, until });
  return { members, added };
}

/** A new member has to start empty. What an earlier learner left is only a copy of what the cluster holds. */
async function clearTheWay(joining: AddMemberContext): Promise<void> {
  const { host, local, earlierPeerUrl, timeoutMs } = joining;
  const data = `${local.dataDir}/member`;
  if (earlierPeerUrl === undefined) {
    if (!(await host.files.exists(data))) return;
    throw failed('etcd-data-foreign', `${data} holds data, and this node is not a member of the cluster's etcd.`, {
      remedies: [advice(`Move ${data} away if it matters, or run nodeboot reset.`)],
    });
  }
  await host.files.remove(manifestPath('etcd'));
  const { host: address, port = 443 } = splitHostPort(new URL(earlierPeerUrl).host);
  const until = async (): Promise<boolean> => (await host.network.listenError(port, address)) !== 'EADDRINUSE';
  await waitFor(joining, { what: "the earlier attempt's etcd to stop", timeoutMs, until });
  await host.files.remove(data);
}

/** The value of `--initial-cluster`. A member that has not started goes by its ID. */
export function initialClusterOf(members: Member[], { name, peerUrl }: LocalMember): string {
  const entries = members.flatMap((member) =>
    member.peerUrls.map((url) => `${member.peerUrls.includes(peerUrl) ? name : labelOf(member)}=${url}`),
  );
  return entries.join(',');
}

/** A vote is given only to a member that is seen to run, since one that does not would count against the quorum. */
export async function promoteLocalLearner(joining: AddMemberContext, member: Member, watch: Watch): Promise<void> {
  const { etcd, local, timeoutMs } = joining;
  const isRunning = (): Promise<boolean> =>
    etcd
      .at(local.clientUrl)
      .status()
      .then(
        ({ id, leader }) => id === member.id && leader !== undefined,
        (error: unknown) => (isEtcdError(error) ? false : Promise.reject(error)),
      );
  await waitFor(joining, { what: "this node's etcd", timeoutMs, until: isRunning, watch });
  if (!member.learner) return;

  const until = retryingEtcd(async () => {
    const members = await memberHealth(etcd);
    const own = members.find(({ id }) => id === member.id);
    // Only in a preview is the member not there yet.
    if (own && !own.learner) return true;
    if (own && !isHealthy(own)) return { progress: 'it does not answer' };
    try {
      await throughHealthy(etcd, members).promote({ ...member, name: local.name });
      return true;
    } catch (error) {
      if (error instanceof EtcdError && /in sync with leader/.test(error.message)) return { progress: 'catching up' };
      throw error;
    }
  });
  await poll(joining, { what: "this node's etcd to get a vote", timeoutMs, until, watch });
}

/** Takes back a learner that did not start, since it would block every other join. It is tried once. */
export async function removeLocalLearner(joining: AddMemberContext): Promise<void> {
  const { host, etcd, local } = joining;
  const member = memberAt(await etcd.members(), local.peerUrl);
  if (!member?.learner) return;
  await removeMember(joining, etcd, member, 0);
  await host.files.remove(manifestPath('etcd'));
}
