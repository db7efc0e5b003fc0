import { Args } from '@oclif/core';
import { runRemove } from '../../phases/cluster/remove.ts';
import { removalSteps } from '../../src/remote/remove.ts';
import type { CommandResult, Session } from '../../src/state/session.ts';
import { clusterChangeFlags, ClusterCommand } from '../support/cluster-command.ts';
import { cleanupNetworkFlag } from '../support/flags.ts';

export default class ClusterRemove extends ClusterCommand {
  static override summary = 'Drain a node, take it out of etcd and the cluster, and reset its host.';
  static override description = 'For a host that is lost or blank, it removes what the cluster still has of it.';
  static override examples = ['nodeboot cluster remove cp3 --config cluster.yaml'];
  static override args = {
    host: Args.string({
      description: "A Node's name, or a host's ssh destination.",
      required: true,
      ignoreStdin: true,
    }),
  };
  static override flags = { ...clusterChangeFlags, ...cleanupNetworkFlag };

  protected async execute(session: Session): Promise<CommandResult> {
    const { args, flags } = await this.parse(ClusterRemove);
    const options = { dryRun: flags['dry-run'], cleanupNetwork: flags['cleanup-network'] };
    const removal = await this.withHosts(session, flags, (context) => runRemove(session, context, args.host, options));
    const { name, host, isListed } = removal;
    const steps = removalSteps(removal);
    const fields = { name, steps };
    if (steps.length === 0) return { text: `${name} is not in the cluster.`, fields };
    if (options.dryRun)
      return { text: [`To remove ${name}, nodeboot would:`, ...steps].join('\n  - '), fields, changed: true };
    const lines = [
      `\n${name} has been removed.`,
      ...(host ? [] : ['If its old disk ever boots again, run `nodeboot reset` there before you connect it.']),
      ...(isListed ? ['While it is in the file, `cluster apply` joins its host anew.'] : []),
    ];
    return { text: lines.join('\n'), fields };
  }
}
