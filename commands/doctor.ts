import { resolve } from 'node:path';
import { Flags } from '@oclif/core';
import { describeExaminations, runDoctor } from '../src/diagnosis/doctor/doctor.ts';
import type { CommandResult, Session } from '../src/state/session.ts';
import { BaseCommand } from './support/command.ts';
import { initSystemFlag, overwriteFlag } from './support/flags.ts';

export default class Doctor extends BaseCommand {
  static override summary = 'Say what is wrong with this node, and change nothing.';
  static override description =
    "It reads a node that nodeboot or kubeadm made, whether the API is up or down. With the API up it also explains the usual troubles of a new cluster's workloads. It exits with 1 if it finds an error.";
  static override examples = ['<%= config.bin %> doctor', '<%= config.bin %> doctor --bundle report.tar.gz'];
  static override flags = {
    bundle: Flags.string({
      helpValue: 'FILE',
      summary: 'Also write findings, facts, configuration and logs to a tar.gz for a bug report, with secrets masked.',
    }),
    force: { ...overwriteFlag.force, dependsOn: ['bundle'] },
    kubeconfig: Flags.string({
      helpValue: 'FILE',
      summary: "Ask the cluster with this in place of admin.conf, or on a worker the kubelet's own.",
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
