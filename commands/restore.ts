import { resolve } from 'node:path';
import { Args } from '@oclif/core';
import { runRestore } from '../phases/run-restore.ts';
import { errandsText } from '../src/lifecycle/reconfigure/elsewhere.ts';
import type { CommandResult, Session } from '../src/node/session.ts';
import { BaseCommand } from './support/command.ts';
import { initConfigFlags, loadInit } from './support/config-flags.ts';
import { dryRunFlag, fixFlag, initSystemFlag, timingsFlag, yesFlag } from './support/flags.ts';

export default class Restore extends BaseCommand {
  static override summary = 'Bring a cluster back from a backup, with this host as its only control plane.';
  static override description =
    'It checks the whole archive first, and refuses while another member of the old etcd answers. What is on this host is set aside, and not deleted.';
  static override examples = ['nodeboot restore /root/cluster.tar.gz'];
  static override args = {
    file: Args.string({ description: 'What `nodeboot backup` wrote.', required: true, ignoreStdin: true }),
  };
  static override flags = {
    'apiserver-advertise-address': initConfigFlags['apiserver-advertise-address'],
    'cri-socket': initConfigFlags['cri-socket'],
    'ignore-preflight-errors': initConfigFlags['ignore-preflight-errors'],
    'node-name': initConfigFlags['node-name'],
    ...fixFlag,
    ...yesFlag,
    ...dryRunFlag,
    ...initSystemFlag,
    ...timingsFlag,
  };

  protected async execute(session: Session): Promise<CommandResult> {
    const { args, flags } = await this.parse(Restore);
    const file = resolve(session.host.machine.workingDirectory, args.file);
    const options = { fix: flags.fix, initSystem: flags['init-system'] };
    const result = await runRestore(session, file, await loadInit(session.host, flags), options);
    const { createdAt, server, setAside, elsewhere } = result;
    const paragraphs = [
      `\nThe cluster is back as it was at ${createdAt}, at ${server}.`,
      ...(setAside.length > 0 ? [`What was on this host is in ${setAside.join(' and ')}.`] : []),
      ...errandsText(elsewhere),
    ];
    return { text: paragraphs.join('\n\n'), fields: result };
  }
}
