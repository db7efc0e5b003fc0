import { runClusterRotateKey } from '../../phases/cluster/rotate-key.ts';
import { encryptionText } from '../../src/output/status-text.ts';
import type { CommandResult, Session } from '../../src/state/session.ts';
import { clusterChangeFlags, ClusterCommand } from '../support/cluster-command.ts';

export default class ClusterRotateKey extends ClusterCommand {
  static override summary = 'Encrypt every Secret with a new key, in all stages on all control planes.';
  static override description = 'If a rotation is under way, it finishes that.';
  static override flags = clusterChangeFlags;

  protected async execute(session: Session): Promise<CommandResult> {
    const { flags } = await this.parse(ClusterRotateKey);
    const dryRun = flags['dry-run'];
    const { begins, ...progress } = await this.withHosts(session, flags, (context) =>
      runClusterRotateKey(session, context, { dryRun }),
    );
    const plan = dryRun ? ` nodeboot would ${begins ? 'rotate that key' : 'do the stages that are left'}.` : '';
    return { text: `\nSecrets are ${encryptionText(progress)}.${plan}`, fields: progress, changed: true };
  }
}
