import { Flags } from '@oclif/core';
import { checkStandardInput, readSecretFile } from '../../src/config/secret-files.ts';
import { parseDuration } from '../../src/model/duration.ts';
import { refuseExampleToken } from '../../src/model/example-token.ts';
import { invalid } from '../../src/model/failure.ts';
import { toYaml } from '../../src/model/yaml.ts';
import { userKubeconfig } from '../../src/pki/user-kubeconfig.ts';
import type { CommandResult, Session } from '../../src/state/session.ts';
import { BaseCommand } from '../support/command.ts';
import { configFlag, secretFileFlag } from '../support/config-flags.ts';
import { controlPlaneSettings } from '../support/control-plane-settings.ts';

function lifetimeOf(text = '8760h'): number {
  const ms = parseDuration(text);
  if (ms) return ms;
  throw invalid('usage', `--validity-period is "${text}", but must be a duration above zero, such as 720h.`);
}

export default class KubeconfigUser extends BaseCommand {
  static override summary = 'Print a kubeconfig for another user.';
  static override description = 'A certificate cannot be revoked, so keep its lifetime short. Grant rights with RBAC.';
  static override examples = ['<%= config.bin %> kubeconfig user --client-name ci --org deployers > ci.conf'];
  static override flags = {
    config: configFlag,
    'client-name': Flags.string({ required: true, helpValue: 'NAME', summary: "The user's name." }),
    org: Flags.string({
      multiple: true,
      multipleNonGreedy: true,
      helpValue: 'GROUP,...',
      summary: "The user's groups.",
    }),
    token: Flags.string({
      exclusive: ['org', 'validity-period'],
      helpValue: 'TOKEN',
      summary: 'Use this token instead of a certificate.',
    }),
    'token-file': { ...secretFileFlag('token'), exclusive: ['token', 'org', 'validity-period'] },
    'validity-period': Flags.string({
      helpValue: 'DURATION',
      summary: 'How long the certificate is valid. By default, a year.',
    }),
  };

  protected async execute(session: Session): Promise<CommandResult> {
    const { flags } = await this.parse(KubeconfigUser);
    if (flags['client-name'].trim() === '') throw invalid('usage', '--client-name is empty.');
    checkStandardInput(flags);
    const file = flags['token-file'];
    // Any bearer token is accepted here, so it need not have the form of a bootstrap token.
    const token = file === undefined ? flags.token : await readSecretFile(session.host, '--token-file', file);
    refuseExampleToken('The token', token);
    const user = {
      name: flags['client-name'],
      groups: (flags.org ?? []).flatMap((list) => list.split(',')).filter((group) => group !== ''),
      token,
      validForMs: lifetimeOf(flags['validity-period']),
    };
    const settings = await controlPlaneSettings(session, { config: flags.config });
    const kubeconfig = await userKubeconfig(session.host, settings, user);
    return { text: toYaml(kubeconfig), fields: { kubeconfig } };
  }
}
