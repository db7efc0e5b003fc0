import { readLocalMember } from '../../etcd/local.ts';
import type { Context } from '../../host/context.ts';
import { warningFinding } from '../../model/finding.ts';
import { advice, command } from '../../model/remedy.ts';
import type { NodeJournal } from '../../state/journal.ts';

/**
 * Warns if an unfinished join has added this node to etcd. The cluster may be unreachable, so this checks the manifest,
 * which is written after the member is added and deleted if the learner is removed again.
 */
export async function warnOfEtcdMember({ host, report }: Context, { data }: NodeJournal): Promise<void> {
  if (data.run?.command !== 'join' || data.run.finishedAt || data.reset) return;
  const member = await readLocalMember(host.files);
  if (!member) return;
  const vote = data.etcdMember ? 'may have a vote already' : 'has a vote';
  const cause = `This node's join is unfinished, but its etcd member, ${member.name}, ${vote}. Switching this host off or discarding it can cost the cluster its quorum.`;
  const remedies = [
    advice('Run the same join again to finish it.'),
    command('To discard this host, first remove its etcd member while it is still running:', 'nodeboot', 'reset'),
  ];
  report(warningFinding('join-left-etcd-member', cause, { remedies }));
}
