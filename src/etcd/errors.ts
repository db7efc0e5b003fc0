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
  return command(`${when}, run this on a working control plane:`, 'nodeboot', 'etcd', 'remove', labelOf(member));
}

export function explainEtcdError(error: EtcdError | ConnectionError): Finding {
  if (error instanceof ConnectionError) return explainConnection(error, 'etcd');
  return warningFinding('etcd-request-failed', `etcd turns the request down: ${error.message}.`, {
    evidence: [{ source: error.endpoint, lines: [error.message] }],
    remedies: [LIST_MEMBERS],
  });
}

/** One attempt of a wait, in which trouble with etcd is a reason to go on waiting. */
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
  const away = voters.filter(({ status }) => !status);
  const why = away.length > 0 ? `no answer from ${away.map(labelOf).join(', ')}` : 'they have not elected a leader';
  return warningFinding('etcd-no-quorum', `etcd has no quorum among its ${voters.length} voting members: ${why}.`, {
    evidence: evidenceOf(voters.filter((member) => !isHealthy(member))),
    remedies: [advice('Start the missing control planes. If they are gone for good, restore from a backup.')],
  });
}

/** Why etcd would take no new member now, as far as the health of the present ones goes. */
export function whyNoNewMember(members: MemberHealth[]): Finding | undefined {
  if (!hasQuorum(members)) return lostQuorum(members);
  const dead = votersOf(members).filter((member) => !isHealthy(member));
  if (dead.length === 0) return undefined;
  const names = dead.map(labelOf).join(' and ');
  const subject = dead.length === 1 ? `member ${names} is` : `members ${names} are`;
  return warningFinding('etcd-member-dead', `The etcd ${subject} down, and etcd takes no new member while one is.`, {
    evidence: evidenceOf(dead),
    remedies: dead.map((member) => removal(`Start ${labelOf(member)} again. If it is gone for good`, member)),
  });
}

export function otherLearner(learner: Member): Finding {
  const who = `${labelOf(learner)} (${learner.peerUrls.join(',')})`;
  return warningFinding('etcd-learner-pending', `etcd takes one new member at a time, and ${who} is joining.`, {
    remedies: [removal('If that join was abandoned', learner)],
  });
}

/** For a call that is not tried again. */
export function rethrowExplained(error: unknown): never {
  throw isEtcdError(error) ? new Failure('failed', [{ ...explainEtcdError(error), severity: 'error' }]) : error;
}
