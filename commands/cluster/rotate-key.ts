import { runClusterRotateKey } from '../../phases/cluster/rotate-key.ts';
import { encryptionText } from '../../src/output/status-text.ts';
import type { CommandResult, Session } from '../../src/state/session.ts';
import { clusterChangeFlags, ClusterCommand } from '../support/cluster-command.ts';
import { initConfigFlags } from '../support/config-flags.ts';
import { resumeRotationFlag } from '../support/flags.ts';

export default class ClusterRotateKey extends ClusterCommand {
  static override summary = 'Encrypt every Secret with a new key, in all stages on all control planes.';
  static override description = 'If a rotation is under way, it finishes that.';
  static override flags = {
    ...clusterChangeFlags,
    ...resumeRotationFlag,
    'ignore-preflight-errors': initConfigFlags['ignore-preflight-errors'],
  };

  protected override resumeFlags({ phases }: Session): string[] {
    return phases.some(({ status }) => status === 'changed') ? ['--resume'] : [];
  }

  protected async execute(session: Session): Promise<CommandResult> {
    const { flags } = await this.parse(ClusterRotateKey);
    const dryRun = flags['dry-run'];
    const { begins, ...progress } = await this.withHosts(session, flags, (context) =>
      runClusterRotateKey(session, context, { dryRun, resume: flags.resume }),
    );
    const work = begins ? 'rotate that key' : progress.stage !== 'done' && 'do the stages that are left';
    const plan = dryRun && work ? ` nodeboot would ${work}.` : '';
    return {
      text: `\nSecrets are ${encryptionText(progress)}.${plan}`,
      fields: progress,
      changed: dryRun ? !!work : undefined,
    };
  }
}
