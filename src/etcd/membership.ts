import type { Context } from '../host/context.ts';
import { poll } from '../host/wait.ts';
import { Failure, invalid, refused } from '../model/failure.ts';
import { advice } from '../model/remedy.ts';
import { ignoreEtcdError, type EtcdClient } from './client.ts';
import { LIST_MEMBERS, lostQuorum, removal, retryingEtcd } from './errors.ts';
import { hasQuorum, isHealthy, isLeader, memberHealth, throughHealthy, type MemberHealth } from './health.ts';
import { hexId, labelOf, quorumOf, votersOf, type Member } from './member.ts';

/** By name or by hexadecimal ID. */
export function findMember<M extends Member>(members: M[], label: string): M {
  const matches = members.filter((member) => labelOf(member) === label || hexId(member) === label.replace(/^0+/, ''));
  const [member] = matches;
  if (member && matches.length === 1) return member;
  const cause = member
    ? `Several etcd members are named ${label}. Give one of their IDs: ${matches.map(hexId).join(', ')}.`
    : `etcd has no member "${label}". Its members are ${members.map(labelOf).join(', ')}.`;
  throw invalid('etcd-member-unknown', cause, { remedies: [LIST_MEMBERS] });
}

/** Refuses a removal that etcd could not carry out, or that would cost the quorum. */
export function guardQuorum(members: MemberHealth[], leaving: Member): void {
  if (!hasQuorum(members)) throw new Failure('refused', [{ ...lostQuorum(members), severity: 'error' }]);
  const staying = votersOf(members).filter(({ id }) => id !== leaving.id);
  const name = labelOf(leaving);
  if (staying.length === 0) {
    throw refused('etcd-quorum-guard', `${name} is the last voting member of etcd.`, {
      remedies: [advice('To take the cluster down, run nodeboot reset on that node.')],
    });
  }
  if (hasQuorum(staying)) return;
  const unhealthy = staying.filter((member) => !isHealthy(member));
  const count = `${staying.length - unhealthy.length} of ${staying.length} members would be healthy`;
  throw refused('etcd-quorum-guard', `Without ${name}, ${count}, and etcd needs ${quorumOf(staying.length)}.`, {
    remedies: unhealthy.map((member) => removal(`Start ${labelOf(member)} first. If it is permanently lost`, member)),
  });
}

/** Checks the quorum before each attempt, since etcd may reject the removal for some seconds. */
export function removeMember(context: Context, etcd: EtcdClient, member: Member, timeoutMs: number): Promise<void> {
  return poll(context, {
    what: `etcd to remove ${labelOf(member)}`,
    timeoutMs,
    intervalMs: 250,
    until: retryingEtcd(async () => {
      const members = await memberHealth(etcd);
      const leaving = members.find(({ id }) => id === member.id);
      if (!leaving) return true;
      if (!hasQuorum(members)) return { reason: lostQuorum(members) };
      guardQuorum(members, leaving);
      const staying = members.filter((other) => other !== leaving);
      const successor = isLeader(leaving) && votersOf(staying).find(isHealthy);
      const leader = etcd.at(...leaving.clientUrls);
      // This avoids an election. A failure is harmless: the election then takes place.
      if (successor) await leader.moveLeader(successor).catch(ignoreEtcdError);
      await throughHealthy(etcd, staying).remove(leaving);
      return true;
    }),
  });
}
