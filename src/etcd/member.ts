import { splitHostPort } from '../model/addresses.ts';
import { dig, digList, digString } from '../model/json.ts';

export interface Member {
  /** A uint64 in decimal, which a number could not hold. */
  id: string;
  /** Empty until the member has started for the first time. */
  name: string;
  peerUrls: string[];
  clientUrls: string[];
  learner: boolean;
}

/** Reads the gateway's reply, which leaves out whatever is empty or false. */
export function parseMembers(reply: unknown): Member[] {
  return digList(reply, 'members').map((member) => ({
    id: digString(member, 'ID') ?? '0',
    name: digString(member, 'name') ?? '',
    peerUrls: digList(member, 'peerURLs').map(String),
    clientUrls: digList(member, 'clientURLs').map(String),
    learner: dig(member, 'isLearner') === true,
  }));
}

/** As etcdctl and etcd's log print it. */
export function hexId({ id }: Member): string {
  return BigInt(id).toString(16);
}

/** How messages name a member, and what `nodeboot etcd remove` accepts. */
export function labelOf(member: Member): string {
  return member.name || hexId(member);
}

export function memberAt<M extends Member>(members: M[], peerUrl: string): M | undefined {
  return members.find(({ peerUrls }) => peerUrls.includes(peerUrl));
}

export function peerAddress(peerUrl: string): { host: string; port: number } {
  const { host, port = 443 } = splitHostPort(peerUrl.replace(/^\w+:\/\/|\/.*/g, ''));
  return { host, port };
}

export function votersOf<M extends Member>(members: M[]): M[] {
  return members.filter(({ learner }) => !learner);
}

export function quorumOf(voters: number): number {
  return Math.floor(voters / 2) + 1;
}
