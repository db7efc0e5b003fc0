import { resolve } from 'node:path';
import { Args, Flags } from '@oclif/core';
import { writeBackup } from '../src/lifecycle/backup/write.ts';
import { openNode, requireControlPlane } from '../src/lifecycle/open-node.ts';
import { settingsFromManifests } from '../src/lifecycle/reconfigure/desired.ts';
import { refused } from '../src/model/failure.ts';
import { warningFinding } from '../src/model/finding.ts';
import { advice } from '../src/model/remedy.ts';
import type { CommandResult, Session } from '../src/node/session.ts';
import { BaseCommand } from './support/command.ts';
import { dryRunFlag } from './support/flags.ts';

export default class Backup extends BaseCommand {
  static override summary = "Write etcd's snapshot, the PKI and the configuration to one archive.";
  static override description =
    "The archive holds every key and Secret of the cluster. Keep it as you would the CA's key, and on another host.";
  static override examples = ['nodeboot backup /root/cluster.tar.gz'];
  static override args = {
    file: Args.string({ description: 'The tar.gz to write.', required: true, ignoreStdin: true }),
  };
  static override flags = {
    force: Flags.boolean({ char: 'f', summary: 'Replace the file if there is one, once the new one is whole.' }),
    ...dryRunFlag,
  };

  protected async execute(session: Session): Promise<CommandResult> {
    const { args, flags } = await this.parse(Backup);
    const { files, machine } = session.host;
    const file = resolve(machine.workingDirectory, args.file);
    const node = await openNode(session);
    const present = requireControlPlane(node, 'backup');
    const inTheWay = await files.stat(file);
    if (inTheWay && (!flags.force || inTheWay.type !== 'file')) {
      const fix = inTheWay.type === 'file' ? 'Name another file, or add --force.' : 'Name a plain file.';
      throw refused('backup-exists', `${file} exists already.`, { remedies: [advice(fix)] });
    }
    if (node.source === 'files') {
      session.report(
        warningFinding(
          'backup-incomplete',
          'The API does not answer, so the settings are only those that the manifests tell.',
        ),
      );
    }
    const { installed } = node;
    const settings = node.source === 'files' ? settingsFromManifests(installed, present, present) : present;
    const index = await writeBackup(session, file, { installed, settings });
    const paths = Object.keys(index.files);
    return {
      text: `Wrote ${file}: ${index.etcd ? "etcd's snapshot and " : ''}${paths.length} files.`,
      fields: {
        file,
        formatVersion: index.formatVersion,
        createdAt: index.createdAt,
        hasSnapshot: !!index.etcd,
        files: paths,
      },
      changed: true,
    };
  }
}
