import { Flags } from '@oclif/core';
import { listTokens } from '../../src/kube/tokens.ts';
import { tokenDocument, tokenPrinter } from '../../src/output/token-list.ts';
import type { CommandResult, Session } from '../../src/state/session.ts';
import { anyKubeconfigFlag, clusterClient } from '../support/cluster-client.ts';
import { BaseCommand } from '../support/command.ts';

export default class TokenList extends BaseCommand {
  static override summary = "List the cluster's bootstrap tokens.";
  static override flags = {
    ...anyKubeconfigFlag,
    output: Flags.string({
      char: 'o',
      default: 'text',
      helpValue: 'FORMAT',
      summary: "text, json, yaml or jsonpath=TEMPLATE, with kubeadm's fields.",
    }),
  };

  protected async execute(session: Session): Promise<CommandResult> {
    const { flags } = await this.parse(TokenList);
    const print = tokenPrinter(flags.output);
    const tokens = await listTokens(await clusterClient(session, flags.kubeconfig));
    return { text: print(tokens, session.host.clock.now()), fields: { tokens: tokens.map(tokenDocument) } };
  }
}
