import { runClusterReset } from '../../phases/cluster/reset.ts';
import { namesOf } from '../../src/remote/guards.ts';
import type { CommandResult, Session } from '../../src/state/session.ts';
import { clusterChangeFlags, ClusterCommand } from '../support/cluster-command.ts';
import { cleanupNetworkFlag } from '../support/flags.ts';
import { resetFlags } from '../support/reset-run.ts';

export default class ClusterReset extends ClusterCommand {
  static override summary = 'Reset every host of the file, which destroys the cluster.';
  static override flags = {
    ...clusterChangeFlags,
    ...cleanupNetworkFlag,
    'allow-quorum-loss': resetFlags['allow-quorum-loss'],
  };

  protected async execute(session: Session): Promise<CommandResult> {
    const { flags } = await this.parse(ClusterReset);
    const { 'dry-run': dryRun, 'cleanup-network': cleanupNetwork, 'allow-quorum-loss': allowQuorumLoss } = flags;
    const options = { dryRun, cleanupNetwork, allowQuorumLoss };
    const hosts = await this.withHosts(session, flags, (context) => runClusterReset(session, context, options));
    const text = dryRun ? `nodeboot would reset ${namesOf(hosts)}.` : '\nThe hosts are no longer nodes.';
    return {
      text: hosts.length > 0 ? text : 'None of the hosts is a node.',
      fields: { hosts: hosts.map(({ name }) => name) },
      changed: hosts.length > 0,
    };
  }
}
