import { dirname, resolve } from 'node:path';
import { Args, Flags } from '@oclif/core';
import type { Files } from '../src/host/files.ts';
import { settingsToBackUp } from '../src/lifecycle/backup/settings.ts';
import { sendBackup, writeBackup } from '../src/lifecycle/backup/write.ts';
import { openNode, requireControlPlane } from '../src/lifecycle/open-node.ts';
import { recordToBackUp } from '../src/lifecycle/plan/earlier-settings.ts';
import { invalid, refused } from '../src/model/failure.ts';
import { MANIFESTS_DIR } from '../src/model/paths.ts';
import { advice } from '../src/model/remedy.ts';
import type { CommandResult, Session } from '../src/state/session.ts';
import { BaseCommand } from './support/command.ts';
import { dryRunFlag } from './support/flags.ts';
import { sendToStandardOutput } from './support/send-bytes.ts';

async function checkDestination(files: Files, file: string, force: boolean): Promise<void> {
  if (dirname(file) === MANIFESTS_DIR) {
    throw invalid('usage', `The kubelet reads every file in ${MANIFESTS_DIR} as a pod. Choose another directory.`);
  }
  const existing = await files.stat(file);
  if (!existing || (force && existing.type === 'file')) return;
  const fix = existing.type === 'file' ? 'Choose another name, or add --force.' : 'Give the path of a regular file.';
  throw refused('backup-exists', `${file} already exists.`, { remedies: [advice(fix)] });
}

export default class Backup extends BaseCommand {
  static override summary = "Write etcd's snapshot, the PKI and the configuration to one archive.";
  static override description =
    "The archive contains every key and Secret of the cluster. Protect it like the CA's key, and store it on another host.";
  static override examples = [
    'nodeboot backup /root/cluster.tar.gz',
    'nodeboot backup - | gpg -e -r ops >cluster.tar.gz.gpg',
  ];
  static override args = {
    file: Args.string({
      description: 'The tar.gz to write, or - for standard output.',
      required: true,
      ignoreStdin: true,
    }),
  };
  static override flags = {
    'allow-incomplete': Flags.boolean({
      summary: 'Write the archive even if something is missing, such as the data of an external etcd.',
    }),
    force: Flags.boolean({ char: 'f', summary: 'Overwrite an existing file, once the new archive is fully written.' }),
    ...dryRunFlag,
  };

  protected async execute(session: Session): Promise<CommandResult> {
    const { args, flags } = await this.parse(Backup);
    const { host } = session;
    const file = args.file === '-' ? undefined : resolve(host.machine.workingDirectory, args.file);
    if (!file && (flags.json || flags.events))
      throw invalid('usage', '`backup -` and --json cannot be combined, since both write to standard output.');
    if (!file && process.stdout.isTTY && !session.host.isPreview) {
      throw invalid('usage', '`backup -` writes every key of the cluster to standard output, which is a terminal.');
    }
    const node = await openNode(session, { duringReset: true });
    const present = requireControlPlane(node, 'backup');
    if (file) await checkDestination(host.files, file, flags.force);

    const request = {
      installed: node.installed,
      generated: recordToBackUp(node),
      ...(await settingsToBackUp(host, node, present)),
      allows: (): boolean => flags['allow-incomplete'] === true,
    };
    const index = await (file
      ? writeBackup(session, file, request)
      : sendBackup(session, sendToStandardOutput, request));
    const { formatVersion, createdAt, etcd, gaps } = index;
    const files = Object.keys(index.files).toSorted();
    const what = `${etcd ? "etcd's snapshot and " : ''}${files.length} files${gaps.length > 0 ? '; it is incomplete' : ''}`;
    if (!file && !session.host.isPreview) session.say(`Wrote to standard output: ${what}.`);
    return {
      text: file && `Wrote ${file}: ${what}.`,
      fields: { file, formatVersion, createdAt, hasSnapshot: !!etcd, files, gaps },
      changed: true,
    };
  }
}
