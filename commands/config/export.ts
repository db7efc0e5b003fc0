import { resolve } from 'node:path';
import { Args } from '@oclif/core';
import { exportEdits, type Exported } from '../../src/lifecycle/export/export.ts';
import { listByName } from '../../src/lifecycle/plan/report.ts';
import { commandLine } from '../../src/model/shell.ts';
import type { CommandResult, Session } from '../../src/state/session.ts';
import { BaseCommand } from '../support/command.ts';
import { initSystemFlag } from '../support/flags.ts';

function nextSteps({ role, config, patches, hostPaths }: Exported): string[] {
  const here = `To apply them as this node's settings, run:\n\n  ${commandLine(['nodeboot', 'reconfigure', '--config', config])}`;
  if (role === 'worker') return [here];
  const toCopy = [...hostPaths, ...(patches ? [patches] : [])];
  const flag = patches ? ['--patches', patches] : [];
  return [
    here,
    `Then, on every other control-plane node, ${toCopy.length > 0 ? `provide ${toCopy.join(', ')} (copy what is read from there; a log directory can be empty) and ` : ''}run:\n\n  ${commandLine(['nodeboot', 'reconfigure', ...flag])}`,
    ...(patches ? [`Also pass ${commandLine(flag)} when you join a new control-plane node.`] : []),
  ];
}

export default class ConfigExport extends BaseCommand {
  static override summary = "Export this node's settings and manual edits as a configuration file and patches.";
  static override description =
    'Edited flags and their volumes go into DIR/config.yaml, and other edits into DIR/patches. The node is not changed.';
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
      `Wrote ${config}${patches ? ` and ${patches}. Once applied, the patches are read from there at every change, so keep them` : ''}.`,
      ...listByName('Exported manual edits:', exportedEdits),
      ...listByName('Manual edits that cannot be exported and remain on this node only:', keptEdits),
      ...(hasEdits ? nextSteps(exported) : ['There are no manual edits to export.']),
    ];
    return { text: paragraphs.join('\n\n'), fields: exported, changed: true };
  }
}
