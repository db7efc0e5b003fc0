import { Flags } from '@oclif/core';
import { runRotateKey } from '../../phases/secrets/workflow.ts';
import { encryptionText } from '../../src/output/status-text.ts';
import type { CommandResult, Session } from '../../src/state/session.ts';
import { BaseCommand } from '../support/command.ts';
import { dryRunFlag, initSystemFlag, resumeRotationFlag, yesFlag } from '../support/flags.ts';

export default class RotateKey extends BaseCommand {
  static override summary = 'Encrypt every Secret with a new key, and retire the old one.';
  static override description =
    'Run it on one control plane. The others follow through `nodeboot maintain`, and each stage begins once all have finished the one before. If a rotation is under way, it finishes that.';
  static override flags = {
    ...resumeRotationFlag,
    'no-wait': Flags.boolean({ summary: "Do this node's part of the stage, and do not wait for the others." }),
    ...yesFlag,
    ...dryRunFlag,
    ...initSystemFlag,
  };

  /** The schedules may finish the rotation first, and the same command would then begin another. */
  protected override resumeFlags({ phases }: Session): string[] {
    return phases.some(({ name, status }) => name === 'generate-key' && status !== 'changed') ? [] : ['--resume'];
  }

  protected async execute(session: Session): Promise<CommandResult> {
    const { flags } = await this.parse(RotateKey);
    const progress = await runRotateKey(session, { resume: flags.resume === true, wait: !flags['no-wait'] });
    return { text: `\nSecrets are ${encryptionText(progress)}.`, fields: progress };
  }
}
