import { Args, Flags } from '@oclif/core';
import { loadInit } from '../../src/config/load-init.ts';
import { certificateKey as keySchema } from '../../src/config/schema/values.ts';
import { checkValue, withSecretFiles } from '../../src/config/secret-files.ts';
import { requestedTokens } from '../../src/config/token-request.ts';
import { unlessStatus } from '../../src/kube/client.ts';
import { signClusterInfo } from '../../src/kube/cluster-info.ts';
import { joinArguments, joinFields } from '../../src/kube/join-command.ts';
import { createTokens, generateToken } from '../../src/kube/tokens.ts';
import { failed, invalid } from '../../src/model/failure.ts';
import { commandLine } from '../../src/model/shell.ts';
import type { CommandResult, Session } from '../../src/state/session.ts';
import { PROGRAM } from '../support/called-as.ts';
import { anyKubeconfigFlag, clusterClient } from '../support/cluster-client.ts';
import { BaseCommand } from '../support/command.ts';
import { configFlag, secretFileFlag, tokenFileFlag } from '../support/config-flags.ts';
import { dryRunFlag } from '../support/flags.ts';

const list = { multiple: true, multipleNonGreedy: true } as const;

export default class TokenCreate extends BaseCommand {
  static override summary = 'Create a bootstrap token, with which nodes can join.';
  static override examples = ['nodeboot token create --ttl 1h --print-join-command'];
  static override args = {
    token: Args.string({ description: 'The token. By default, a random one.', ignoreStdin: true }),
  };
  static override flags = {
    ...anyKubeconfigFlag,
    ...dryRunFlag,
    'certificate-key': Flags.string({
      helpValue: 'KEY',
      dependsOn: ['print-join-command'],
      summary: 'Print the join command for a control plane, with this key of the uploaded certificates.',
    }),
    'certificate-key-file': { ...secretFileFlag('certificate-key'), dependsOn: ['print-join-command'] },
    config: configFlag,
    description: Flags.string({ helpValue: 'TEXT', summary: 'What the token is for.' }),
    groups: Flags.string({
      ...list,
      helpValue: 'GROUP',
      summary: 'The groups that the token authenticates as. By default, the group that may join nodes.',
    }),
    'print-join-command': Flags.boolean({ summary: 'Print the whole join command, not only the token.' }),
    'token-file': tokenFileFlag,
    ttl: Flags.string({
      helpValue: 'DURATION',
      summary: 'How long it is valid; 0 means that it never expires. By default, 24h.',
    }),
    usages: Flags.string({ ...list, helpValue: 'USAGE', summary: 'signing, authentication, or by default both.' }),
  };

  protected async execute(session: Session): Promise<CommandResult> {
    const { args, flags: typed } = await this.parse(TokenCreate);
    if (args.token && typed['token-file']) throw invalid('usage', 'Give a token or --token-file, not both.');
    const flags = await withSecretFiles(session.host, typed);
    const { config, 'certificate-key': certificateKey } = flags;
    checkValue('--certificate-key', certificateKey, keySchema);
    const loaded = config === undefined ? undefined : await loadInit(session.host, { config }, { usesTokens: true });
    loaded?.findings.forEach(session.report);
    if (loaded?.init.dryRun && !session.host.isPreview) throw invalid('usage', `${config} sets dryRun: add --dry-run.`);
    const requested = requestedTokens({ ...flags, token: flags.token ?? args.token }, loaded?.init.bootstrapTokens);
    const tokens = requested.map((each) => ({ ...each, token: each.token ?? generateToken() }));
    const token = tokens[0]?.token ?? '';

    const api = await clusterClient(session, flags.kubeconfig);
    await createTokens(api, tokens, session.host.clock.now());
    // A user who may create tokens may not be allowed to update cluster-info. The controller manager then signs it.
    const published = await unlessStatus(403, signClusterInfo(api, tokens));
    // cluster-info comes first, since a kubeconfig may point at a tunnel or a proxy that no node can use.
    const { server, ca } = published ?? api.access;
    const fields = ca ? joinFields({ server, ca }, token) : undefined;
    if (!flags['print-join-command']) return { text: token, fields: fields ?? { token }, changed: true };

    if (!fields) throw failed('kubeconfig-unusable', 'Neither cluster-info nor the kubeconfig holds a CA to pin.');
    const text = commandLine([PROGRAM, ...joinArguments({ ...fields, certificateKey })]);
    return { text, fields: { ...fields, joinCommand: text }, changed: true };
  }
}
