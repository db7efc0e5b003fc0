import { resolve } from 'node:path';
import { addAbortSignal } from 'node:stream';
import { Args } from '@oclif/core';
import { runRestore } from '../phases/restore/workflow.ts';
import { loadInit } from '../src/config/load-init.ts';
import { createRealHost } from '../src/host/real-host.ts';
import { followUpText } from '../src/lifecycle/reconfigure/follow-up.ts';
import type { RestoreResult } from '../src/lifecycle/restore/prepare.ts';
import { invalid } from '../src/model/failure.ts';
import type { CommandResult, Session } from '../src/state/session.ts';
import { BaseCommand } from './support/command.ts';
import { initConfigFlags } from './support/config-flags.ts';
import { discardEditsFlag, dryRunFlag, fixFlag, initSystemFlag, timingsFlag, yesFlag } from './support/flags.ts';

export default class Restore extends BaseCommand {
  static override summary = 'Restore a cluster from a backup, with this host as its only control plane.';
  static override description =
    'It verifies the whole archive first, and refuses to run while another member of the old etcd cluster responds. It keeps a copy of the files and etcd data that it replaces.';
  static override examples = [
    'nodeboot restore /root/cluster.tar.gz',
    'gpg -d cluster.tar.gz.gpg | nodeboot restore - --yes',
  ];
  static override args = {
    file: Args.string({
      description: 'The archive from `nodeboot backup`, or - for standard input.',
      required: true,
      ignoreStdin: true,
    }),
  };
  static override flags = {
    'apiserver-advertise-address': initConfigFlags['apiserver-advertise-address'],
    'cri-socket': initConfigFlags['cri-socket'],
    'ignore-preflight-errors': initConfigFlags['ignore-preflight-errors'],
    'node-name': initConfigFlags['node-name'],
    ...fixFlag,
    ...discardEditsFlag,
    ...yesFlag,
    ...dryRunFlag,
    ...initSystemFlag,
    ...timingsFlag,
  };

  #restoring?: Promise<RestoreResult>;

  /** An interrupted restore starts the kubelet again, which can take longer than a command's usual time to exit. */
  override async run(): Promise<number> {
    const status = await super.run();
    await this.#restoring?.catch(() => {});
    return status;
  }

  protected async execute(session: Session): Promise<CommandResult> {
    const { args, flags } = await this.parse(Restore);
    const { host } = session;
    if (args.file === '-' && process.stdin.isTTY) {
      throw invalid('usage', '`restore -` reads the archive from standard input, which is a terminal.');
    }
    const input = await loadInit(host, flags);
    const source =
      args.file === '-'
        ? addAbortSignal(host.signal, process.stdin)
        : resolve(host.machine.workingDirectory, args.file);
    const options = {
      fix: flags.fix,
      discardEdits: flags['discard-edits'],
      initSystem: flags['init-system'],
      recoveryHost: createRealHost(),
    };
    const result = await (this.#restoring = runRestore(session, source, input, options));
    const { createdAt, server, hasSnapshot, setAside, elsewhere } = result;
    const paragraphs = [
      hasSnapshot
        ? `\nThe cluster was restored to its state at ${createdAt}. Its API server is at ${server}.`
        : `\nThe control plane's files from ${createdAt} were restored. Its API server is at ${server}. The external etcd was not changed.`,
      ...(setAside.length > 0 ? [`The replaced files and data are in ${setAside.join(' and ')}.`] : []),
      ...followUpText(elsewhere),
    ];
    return { text: paragraphs.join('\n\n'), fields: result };
  }
}
