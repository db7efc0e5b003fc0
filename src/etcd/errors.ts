import { explainConnection } from '../host/connection.ts';
import { ConnectionError } from '../host/network.ts';
import type { Pending } from '../host/wait.ts';
import { Failure } from '../model/failure.ts';
import { warningFinding, type Evidence, type Finding } from '../model/finding.ts';
import { advice, command, type Remedy } from '../model/remedy.ts';
import { isEtcdError, type EtcdError } from './client.ts';
import { hasQuorum, isHealthy, type MemberHealth } from './health.ts';
import { labelOf, votersOf, type Member } from './member.ts';

export const LIST_MEMBERS: Remedy = { kind: 'inspect', argv: ['nodeboot', 'etcd', 'members'] };

export function removal(when: string, member: Member): Remedy {
  return command(`${when}, run this on a healthy control plane:`, 'nodeboot', 'etcd', 'remove', labelOf(member));
}

export function explainEtcdError(error: EtcdError | ConnectionError): Finding {
  if (error instanceof ConnectionError) return explainConnection(error, 'etcd');
  return warningFinding('etcd-request-failed', `etcd rejected the request: ${error.message}.`, {
    evidence: [{ source: error.endpoint, lines: [error.message] }],
    remedies: [LIST_MEMBERS],
  });
}

/** One attempt of a wait, which is retried after an etcd error. */
export function retryingEtcd(attempt: () => Promise<boolean | Pending>): () => Promise<boolean | Pending> {
  return () =>
    attempt().catch((error: unknown) => {
      if (!isEtcdError(error)) throw error;
      return { reason: explainEtcdError(error) };
    });
}

function evidenceOf(members: MemberHealth[]): Evidence[] {
  return members.map((member) => ({
    source: member.clientUrls[0] ?? member.peerUrls.join(','),
    lines: [`${labelOf(member)}: ${member.error?.message ?? member.state}`],
  }));
}

export function lostQuorum(members: MemberHealth[]): Finding {
  const voters = votersOf(members);
  const unreachable = voters.filter(({ status }) => !status);
  const why =
    unreachable.length > 0
      ? `no response from ${unreachable.map(labelOf).join(', ')}`
      : 'they have not elected a leader';
  return warningFinding('etcd-no-quorum', `etcd has no quorum among its ${voters.length} voting members: ${why}.`, {
    evidence: evidenceOf(voters.filter((member) => !isHealthy(member))),
    remedies: [
      advice('Start the missing control planes.'),
      command('If they are lost for good, take a backup, which works without a quorum:', 'nodeboot', 'backup', 'FILE'),
      command('Then restore it, as a cluster of one member:', 'nodeboot', 'restore', 'FILE'),
    ],
  });
}

/** etcd accepts a new member only while all voting members are healthy. */
export function whyNoNewMember(members: MemberHealth[]): Finding | undefined {
  if (!hasQuorum(members)) return lostQuorum(members);
  const unhealthy = votersOf(members).filter((member) => !isHealthy(member));
  if (unhealthy.length === 0) return undefined;
  const names = unhealthy.map(labelOf).join(' and ');
  const subject = unhealthy.length === 1 ? `member ${names} is` : `members ${names} are`;
  const cause = `The etcd ${subject} down, and etcd accepts no new member until all are healthy.`;
  return warningFinding('etcd-member-dead', cause, {
    evidence: evidenceOf(unhealthy),
    remedies: unhealthy.map((member) => removal(`Start ${labelOf(member)} again. If it is permanently lost`, member)),
  });
}

export function otherLearner(learner: Member): Finding {
  const who = `${labelOf(learner)} (${learner.peerUrls.join(',')})`;
  return warningFinding('etcd-learner-pending', `etcd accepts one new member at a time, and ${who} is joining.`, {
    remedies: [removal('If that join was abandoned', learner)],
  });
}

/** For a call that is not retried. */
export function rethrowExplained(error: unknown): never {
  throw isEtcdError(error) ? new Failure('failed', [{ ...explainEtcdError(error), severity: 'error' }]) : error;
}
