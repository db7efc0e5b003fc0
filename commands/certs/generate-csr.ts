import { resolve } from 'node:path';
import { Flags } from '@oclif/core';
import { KUBERNETES_DIR } from '../../src/model/paths.ts';
import { table } from '../../src/model/table.ts';
import { writeRequests } from '../../src/node/certificates/requests.ts';
import { createFilesContext } from '../../src/node/create-context.ts';
import type { CommandResult, Session } from '../../src/state/session.ts';
import { BaseCommand } from '../support/command.ts';
import { configFlag, initConfigFlags } from '../support/config-flags.ts';
import { controlPlaneSettings } from '../support/control-plane-settings.ts';
import { dryRunFlag, overwriteFlag } from '../support/flags.ts';

export default class GenerateCsr extends BaseCommand {
  static override summary = "Generate a control plane's keys, and certificate signing requests for an external CA.";
  static override description = [
    'Save each signed certificate beside its key, as NAME.crt. For a kubeconfig, add the certificate as',
    'client-certificate-data and the CA as certificate-authority-data. Existing keys are reused.',
  ].join(' ');
  static override flags = {
    config: configFlag,
    'cert-dir': initConfigFlags['cert-dir'],
    'kubeconfig-dir': Flags.string({ helpValue: 'DIR', default: KUBERNETES_DIR, summary: 'The kubeconfig directory.' }),
    ...overwriteFlag,
    ...dryRunFlag,
  };

  protected async execute(session: Session): Promise<CommandResult> {
    const { flags } = await this.parse(GenerateCsr);
    const context = createFilesContext(session, {
      settings: await controlPlaneSettings(session, flags),
      kubeconfigDir: resolve(session.host.machine.workingDirectory, flags['kubeconfig-dir']),
    });
    const requests = await writeRequests(context, { force: flags.force });
    const rows = requests.map(({ name, authority, path }) => [name, authority, path]);
    return {
      text: table([['CERTIFICATE', 'TO BE SIGNED BY', 'REQUEST'], ...rows]),
      fields: { requests },
      changed: requests.some(({ changed }) => changed),
    };
  }
}
