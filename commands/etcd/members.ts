import { localMemberHealth } from '../../src/etcd/access.ts';
import { whyNoNewMember } from '../../src/etcd/errors.ts';
import { alarmsOf, hasQuorum, isLeader, type MemberHealth } from '../../src/etcd/health.ts';
import { hexId, votersOf } from '../../src/etcd/member.ts';
import { errorFinding } from '../../src/model/finding.ts';
import { command } from '../../src/model/remedy.ts';
import { table } from '../../src/model/table.ts';
import type { CommandResult, Session } from '../../src/state/session.ts';
import { BaseCommand } from '../support/command.ts';

function roleOf(member: MemberHealth): string {
  if (member.learner) return 'learner';
  return isLeader(member) ? 'leader' : 'voter';
}

export default class EtcdMembers extends BaseCommand {
  static override summary = "List etcd's members and their health. Exits with 1 if there is no quorum, or an alarm.";

  protected async execute(session: Session): Promise<CommandResult> {
    const { members: found } = await localMemberHealth(session);
    const quorum = hasQuorum(found);
    const problem = whyNoNewMember(votersOf(found));
    if (problem) session.report({ ...problem, severity: quorum ? 'warning' : 'error' });
    const alarms = alarmsOf(found);
    if (alarms.length > 0) {
      const cause = `etcd has raised the alarm ${alarms.join(' and ')}, and accepts no writes.`;
      session.report(errorFinding('etcd-alarm', cause, { remedies: [command('For the fix:', 'nodeboot', 'doctor')] }));
    }

    const members = found
      .toSorted((one, other) => one.name.localeCompare(other.name))
      .map((member) => ({
        name: member.name,
        id: hexId(member),
        role: roleOf(member),
        state: member.state,
        version: member.status?.version,
        peerUrls: member.peerUrls,
        clientUrls: member.clientUrls,
      }));
    const rows = members.map(({ name, id, role, state, version, peerUrls }) =>
      [name, id, role, state, version, peerUrls.join(',')].map((cell) => cell || '<none>'),
    );
    return {
      text: table([['NAME', 'ID', 'ROLE', 'STATE', 'VERSION', 'PEER URL'], ...rows]),
      fields: { quorum, members, alarms },
    };
  }
}
