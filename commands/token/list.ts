import { listTokens } from '../../src/kube/tokens.ts';
import { tokenDocument, tokenTable } from '../../src/output/token-list.ts';
import type { CommandResult, Session } from '../../src/state/session.ts';
import { anyKubeconfigFlag, clusterClient } from '../support/cluster-client.ts';
import { BaseCommand } from '../support/command.ts';
import { outputFlags, printerOf } from '../support/output-flag.ts';

export default class TokenList extends BaseCommand {
  static override summary = "List the cluster's bootstrap tokens.";
  static override flags = { ...anyKubeconfigFlag, ...outputFlags };

  protected async execute(session: Session): Promise<CommandResult> {
    const { flags } = await this.parse(TokenList);
    const print = await printerOf(session.host, flags);
    const stored = await listTokens(await clusterClient(session, flags.kubeconfig));
    const tokens = stored.map(tokenDocument);
    const separator = flags.output.toLowerCase() === 'yaml' ? '---\n' : '';
    const text = print ? tokens.map(print).join(separator) : tokenTable(stored, session.host.clock.now());
    return { text, isExact: !!print, fields: { tokens } };
  }
}
