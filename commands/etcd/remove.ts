import { Args, Flags } from '@oclif/core';
import { localMemberHealth } from '../../src/etcd/access.ts';
import { isHealthy } from '../../src/etcd/health.ts';
import { hexId, labelOf } from '../../src/etcd/member.ts';
import { findMember, guardQuorum, removeMember } from '../../src/etcd/membership.ts';
import { nodeRef } from '../../src/kube/resources.ts';
import { kubeconfigPath } from '../../src/model/paths.ts';
import type { CommandResult, Session } from '../../src/state/session.ts';
import { clusterClient } from '../support/cluster-client.ts';
import { BaseCommand } from '../support/command.ts';
import { dryRunFlag, yesFlag } from '../support/flags.ts';

const TIMEOUT_MS = 30_000;

export default class EtcdRemove extends BaseCommand {
  static override summary = 'Remove a member from etcd, unless etcd would lose its quorum.';
  static override description =
    'Use this for a control plane that is lost. On one that is still running, nodeboot reset removes its member.';
  static override examples = ['nodeboot etcd remove cp3 --delete-node'];
  static override args = {
    name: Args.string({ description: "The member's name or ID.", required: true, ignoreStdin: true }),
  };
  static override flags = {
    ...dryRunFlag,
    ...yesFlag,
    'delete-node': Flags.boolean({
      summary: 'Also delete the Node of that name, so that its pods are rescheduled and its name can be reused.',
    }),
  };

  protected async execute(session: Session): Promise<CommandResult> {
    const { args, flags } = await this.parse(EtcdRemove);
    const { etcd, members } = await localMemberHealth(session);
    const member = findMember(members, args.name);
    guardQuorum(members, member);
    const label = labelOf(member);
    const api = flags['delete-node'] && member.name ? await clusterClient(session, kubeconfigPath('admin')) : undefined;

    const condition = isHealthy(member) ? 'is healthy, and will stop permanently' : `is ${member.state}`;
    await session.confirm(`The etcd member ${label} ${condition}. Remove it${api ? ' and its Node' : ''}?`);
    // The Node goes first: once the member is gone, a rerun could not find its name.
    const nodeDeleted = (await api?.delete(nodeRef(member.name))) ?? false;
    await removeMember(session, etcd, member, TIMEOUT_MS);
    return {
      text: `Removed the etcd member ${label}${nodeDeleted ? ' and its Node' : ''}.`,
      fields: { removed: { name: member.name, id: hexId(member) }, nodeDeleted },
      changed: true,
    };
  }
}
