import type { CommandResult } from '../src/state/session.ts';
import { BaseCommand } from './support/command.ts';
import { joinConfigFlags } from './support/config-flags.ts';
import { adoptFlag, fixFlag, setupFlags } from './support/flags.ts';
import { endpointArgument, joinWithFlags } from './support/join-run.ts';
import { installFlags } from './support/install-flags.ts';
import type { TerminalSession } from './support/terminal-session.ts';

export default class Join extends BaseCommand {
  static override summary = 'Join this host to an existing cluster.';
  static override description =
    'After a failure, run it again to resume. On a node that is already set up, it only recreates missing files.';
  static override examples = ['nodeboot join 192.0.2.10:6443 --token TOKEN --discovery-token-ca-cert-hash sha256:HEX'];
  static override args = endpointArgument;
  static override flags = { ...joinConfigFlags, ...installFlags, ...fixFlag, ...adoptFlag, ...setupFlags };

  protected async execute(session: TerminalSession): Promise<CommandResult> {
    const { flags, args } = await this.parse(Join);
    const { wasSetUp, nodeName, role } = await joinWithFlags(session, flags, args.endpoint);
    const what = role === 'worker' ? 'a worker' : 'a control plane';
    const text = wasSetUp
      ? `${nodeName} is already ${what} of this cluster.`
      : `${nodeName} has joined the cluster as ${what}.`;
    return { text: `\n${text}`, fields: { nodeName, role } };
  }
}
