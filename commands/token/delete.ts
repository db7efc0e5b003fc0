import { Args } from '@oclif/core';
import { token as tokenSchema } from '../../src/config/schema/values.ts';
import { readSecretFile } from '../../src/config/secret-files.ts';
import { splitToken, tokenRef } from '../../src/kube/tokens.ts';
import { invalid } from '../../src/model/failure.ts';
import { errorFinding } from '../../src/model/finding.ts';
import type { CommandResult, Session } from '../../src/state/session.ts';
import { anyKubeconfigFlag, clusterClient } from '../support/cluster-client.ts';
import { BaseCommand } from '../support/command.ts';
import { tokenFileFlag } from '../support/config-flags.ts';
import { dryRunFlag } from '../support/flags.ts';

export default class TokenDelete extends BaseCommand {
  static override summary = 'Delete bootstrap tokens.';
  static override strict = false;
  static override args = {
    token: Args.string({ description: 'A token, or its ID. There may be several.', ignoreStdin: true }),
  };
  static override flags = { ...anyKubeconfigFlag, ...dryRunFlag, 'token-file': tokenFileFlag };

  protected async execute(session: Session): Promise<CommandResult> {
    const { argv, flags } = await this.parse(TokenDelete);
    const words = argv.map(String);
    const malformed = words.findIndex((word) => !/^[a-z0-9]{6}(\.[a-z0-9]{16})?$/.test(word));
    if (malformed >= 0) {
      throw invalid('usage', `Argument ${malformed + 1} is neither a token nor the six characters of a token's ID.`);
    }
    const file = flags['token-file'];
    if (file !== undefined) words.push(await readSecretFile(session.host, '--token-file', file, tokenSchema));
    if (words.length === 0) throw invalid('usage', 'Give a token, its ID, or --token-file.');

    const api = await clusterClient(session, flags.kubeconfig);
    const deleted: string[] = [];
    for (const id of new Set(words.map((word) => splitToken(word).id))) {
      if (await api.delete(tokenRef(id))) deleted.push(id);
      else session.report(errorFinding('token-not-found', `The cluster has no token with the ID ${id}.`));
    }
    const text = deleted.map((id) => `bootstrap token "${id}" deleted`).join('\n');
    return { text, fields: { deleted }, changed: deleted.length > 0 };
  }
}
