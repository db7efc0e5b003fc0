import { readLocalMember } from '../../etcd/local.ts';
import type { Context } from '../../host/context.ts';
import { warningFinding } from '../../model/finding.ts';
import { advice, command } from '../../model/remedy.ts';
import type { NodeJournal } from '../../state/journal.ts';

/**
 * Says so if an unfinished join has made this node a member of etcd. The manifest tells, without asking a cluster that
 * may be out of reach: it is written once the member is added, and removed with a learner that is taken back.
 */
export async function noteLeftMember({ host, report }: Context, { data }: NodeJournal): Promise<void> {
  if (data.run?.command !== 'join' || data.run.finishedAt || data.reset) return;
  const member = await readLocalMember(host.files);
  if (!member) return;
  const vote = data.etcdMember ? 'may have a vote already' : 'has a vote';
  const cause = `This node's join is unfinished, but its etcd member, ${member.name}, ${vote}. Switching this host off or discarding it can cost the cluster its quorum.`;
  const remedies = [
    advice('Run the same join again to finish it.'),
    command('To give this host up, first take it out of etcd, while it still runs:', 'nodeboot', 'reset'),
  ];
  report(warningFinding('join-left-etcd-member', cause, { remedies }));
}
