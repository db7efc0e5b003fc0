import { runApply } from '../../phases/cluster/apply.ts';
import { planLines } from '../../src/remote/apply/plan-lines.ts';
import type { CommandResult, Session } from '../../src/state/session.ts';
import { PROGRAM } from '../support/called-as.ts';
import { clusterChangeFlags, ClusterCommand } from '../support/cluster-command.ts';
import { initConfigFlags } from '../support/config-flags.ts';
import { fixFlag } from '../support/flags.ts';
import { commandLine } from '../../src/model/shell.ts';

export default class ClusterApply extends ClusterCommand {
  static override summary = 'Make the hosts match the file: create, join, reconfigure and upgrade.';
  static override description =
    'Runs preflight on every host over SSH, shows the plan and asks. It stops at the first node that is not healthy. Run it again to resume.';
  static override examples = ['nodeboot cluster apply --config cluster.yaml'];
  static override flags = {
    ...clusterChangeFlags,
    ...fixFlag,
    'ignore-preflight-errors': initConfigFlags['ignore-preflight-errors'],
  };

  protected async execute(session: Session): Promise<CommandResult> {
    const { flags } = await this.parse(ClusterApply);
    const { fix, 'dry-run': dryRun, config } = flags;
    const stages = await this.withHosts(session, flags, (context) => runApply(session, context, { fix, dryRun }));
    const plan = stages.flatMap((stage, index) =>
      stage.map(({ host, change, summary, details = [] }) => ({
        stage: index + 1,
        host: host.name,
        change,
        summary,
        details,
      })),
    );
    if (plan.length === 0) return { text: 'The hosts match the file. Nothing was changed.', fields: { plan } };
    if (dryRun) return { text: ['Plan:', ...planLines(stages)].join('\n'), fields: { plan }, changed: true };
    const next = `\n\nTo use the cluster:\n\n  (umask 077; ${commandLine([PROGRAM, 'cluster', 'kubeconfig', '--config', config])} >kubeconfig)\n  kubectl --kubeconfig kubeconfig get nodes`;
    return {
      text: `\nThe plan was applied.${plan.some(({ change }) => change === 'init') ? next : ''}`,
      fields: { plan },
    };
  }
}
