import { resolve } from 'node:path';
import { Flags } from '@oclif/core';
import { describeExaminations, runDoctor } from '../src/diagnosis/doctor/doctor.ts';
import type { CommandResult, Session } from '../src/state/session.ts';
import { BaseCommand } from './support/command.ts';
import { initSystemFlag, overwriteFlag } from './support/flags.ts';

export default class Doctor extends BaseCommand {
  static override summary = 'Diagnose problems on this node, without changing anything.';
  static override description =
    "Works on a node set up by nodeboot or kubeadm, even if the API server is down. If it is up, common problems with a new cluster's workloads are checked too. Exits with 1 if it finds an error.";
  static override examples = ['<%= config.bin %> doctor', '<%= config.bin %> doctor --bundle report.tar.gz'];
  static override flags = {
    bundle: Flags.string({
      helpValue: 'FILE',
      summary: 'Also write findings, facts, configuration and logs to a tar.gz for a bug report, with secrets masked.',
    }),
    force: { ...overwriteFlag.force, dependsOn: ['bundle'] },
    kubeconfig: Flags.string({
      helpValue: 'FILE',
      summary: 'The kubeconfig to use. By default, admin.conf, or kubelet.conf on a worker.',
    }),
    ...initSystemFlag,
  };

  protected async execute(session: Session): Promise<CommandResult> {
    const { flags } = await this.parse(Doctor);
    const absolute = (path?: string): string | undefined =>
      path && resolve(session.host.machine.workingDirectory, path);
    const bundle = absolute(flags.bundle);
    const examinations = await runDoctor(session, {
      bundle,
      force: flags.force,
      kubeconfig: absolute(flags.kubeconfig),
      version: this.config.version,
    });
    const text =
      describeExaminations(examinations) + (bundle ? `\n\nWrote ${bundle}. Read it before you share it.` : '');
    return { text, fields: { examinations, bundle } };
  }
}
