import { resolve } from 'node:path';
import { Args } from '@oclif/core';
import { exportEdits, type Exported } from '../../src/lifecycle/export/export.ts';
import { listByName } from '../../src/lifecycle/plan/report.ts';
import { commandLine } from '../../src/model/shell.ts';
import type { CommandResult, Session } from '../../src/state/session.ts';
import { BaseCommand } from '../support/command.ts';
import { initSystemFlag } from '../support/flags.ts';

function nextSteps({ role, config, patches, hostPaths }: Exported): string[] {
  const here = `To make them this node's settings:\n\n  ${commandLine(['nodeboot', 'reconfigure', '--config', config])}`;
  if (role === 'worker') return [here];
  const toCopy = [...hostPaths, ...(patches ? [patches] : [])];
  const flag = patches ? ['--patches', patches] : [];
  return [
    here,
    `Then on each other control plane${toCopy.length > 0 ? `, once it has ${toCopy.join(', ')}` : ''}:\n\n  ${commandLine(['nodeboot', 'reconfigure', ...flag])}`,
    ...(patches ? [`Give ${commandLine(flag)} to a control plane that joins, too.`] : []),
  ];
}

export default class ConfigExport extends BaseCommand {
  static override summary = "Write this node's settings, with the edits made by hand, as a configuration and patches.";
  static override description =
    'Flags and their volumes go into DIR/config.yaml, and all else into DIR/patches. The node itself does not change.';
  static override examples = ['nodeboot config export /etc/kubernetes/settings'];
  static override args = {
    dir: Args.string({ description: 'A new or empty directory.', required: true, ignoreStdin: true }),
  };
  static override flags = initSystemFlag;

  protected async execute(session: Session): Promise<CommandResult> {
    const { args } = await this.parse(ConfigExport);
    const exported = await exportEdits(session, resolve(session.host.machine.workingDirectory, args.dir));
    const { config, patches, exportedEdits, keptEdits } = exported;
    const hasEdits = Object.keys(exportedEdits).length > 0;
    const paragraphs = [
      `Wrote ${config}${patches ? ` and ${patches}` : ''}.`,
      ...listByName('They hold these edits:', exportedEdits),
      ...listByName('These stay edits of this node alone:', keptEdits),
      ...(hasEdits ? nextSteps(exported) : ['There is no edit to hand on.']),
    ];
    return { text: paragraphs.join('\n\n'), fields: exported, changed: true };
  }
}
