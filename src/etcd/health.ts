import type { ConnectionError } from '../host/network.ts';
import { EtcdError, ignoreEtcdError, isEtcdError, type EtcdClient, type MemberStatus } from './client.ts';
import { quorumOf, votersOf, type Member } from './member.ts';

export interface MemberHealth extends Member {
  /** A `no-leader` member is running, but is cut off from the quorum. */
  state: 'healthy' | 'no-leader' | 'unreachable' | 'unstarted';
  status?: MemberStatus;
  /** Why it is unreachable. */
  error?: EtcdError | ConnectionError;
}

async function probe(etcd: EtcdClient, member: Member): Promise<MemberHealth> {
  if (member.clientUrls.length === 0) return { ...member, state: 'unstarted' };
  try {
    const status = await etcd.at(...member.clientUrls).status();
    if (status.id !== member.id) throw new EtcdError(member.clientUrls.join(','), 'another member has its address');
    return { ...member, status, state: status.leader === undefined ? 'no-leader' : 'healthy' };
  } catch (error) {
    if (!isEtcdError(error)) throw error;
    return { ...member, state: 'unreachable', error };
  }
}

export function isHealthy({ state }: MemberHealth): boolean {
  return state === 'healthy';
}

export function hasQuorum(members: MemberHealth[]): boolean {
  const voters = votersOf(members);
  return voters.filter(isHealthy).length >= quorumOf(voters.length);
}

/** The members as the quorum lists them or, without a quorum, as any one member does. */
export async function memberHealth(etcd: EtcdClient): Promise<MemberHealth[]> {
  const members = (await etcd.members().catch(ignoreEtcdError)) ?? (await etcd.members({ stale: true }));
  return Promise.all(members.map((member) => probe(etcd, member)));
}

/** A client for changes, which go to one endpoint: the leader's if it is healthy, so that none is forwarded. */
export function throughHealthy(etcd: EtcdClient, members: MemberHealth[]): EtcdClient {
  const healthy = votersOf(members).filter(isHealthy);
  return etcd.at(...[...healthy.filter(isLeader), ...healthy].flatMap(({ clientUrls }) => clientUrls));
}

export function isLeader({ id, status }: MemberHealth): boolean {
  return status?.leader === id;
}

/** Such as `NOSPACE`. While one is raised, etcd answers reads and rejects writes. */
export function alarmsOf(members: MemberHealth[]): string[] {
  const errors = members.flatMap(({ status }) => status?.errors ?? []);
  return [...new Set(errors.flatMap((error) => /alarm:(\w+)/i.exec(error)?.[1] ?? []))];
}
