import { Flags } from '@oclif/core';
import { runReconfigure } from '../phases/reconfigure/workflow.ts';
import { followUpText } from '../src/lifecycle/reconfigure/follow-up.ts';
import { loadReconfigure } from '../src/lifecycle/reconfigure/input.ts';
import { redactLines } from '../src/model/secrets.ts';
import { differenceEvidence } from '../src/node/set-up/compare.ts';
import type { CommandResult } from '../src/state/session.ts';
import { BaseCommand } from './support/command.ts';
import { initConfigFlags } from './support/config-flags.ts';
import { discardEditsFlag, dryRunFlag, initSystemFlag, timingsFlag, yesFlag } from './support/flags.ts';
import type { TerminalSession } from './support/terminal-session.ts';

export default class Reconfigure extends BaseCommand {
  static override summary = 'Change the settings of a node that is in use, or move it to a new address.';
  static override description =
    'It shows the difference, asks, applies it, and rolls it back if a component does not come up. Each document in the file replaces the present one, and edits made by hand stay. Without a file, the node follows what the cluster stores.';
  static override examples = [
    'nodeboot reconfigure --config cluster.yaml',
    'nodeboot reconfigure --apiserver-advertise-address 192.0.2.31',
    'nodeboot reconfigure --api-server 192.0.2.31:6443',
  ];
  static override flags = {
    config: initConfigFlags.config,
    'apiserver-advertise-address': initConfigFlags['apiserver-advertise-address'],
    'ignore-preflight-errors': initConfigFlags['ignore-preflight-errors'],
    patches: initConfigFlags.patches,
    'api-server': Flags.string({ helpValue: 'HOST[:PORT]', summary: "On a worker, the API's new address." }),
    'update-proxy': Flags.boolean({ summary: "Give the node this shell's HTTP_PROXY, HTTPS_PROXY and NO_PROXY." }),
    ...discardEditsFlag,
    ...yesFlag,
    ...dryRunFlag,
    ...initSystemFlag,
    ...timingsFlag,
  };

  protected async execute(session: TerminalSession): Promise<CommandResult> {
    const { flags } = await this.parse(Reconfigure);
    const input = await loadReconfigure(session.host, flags);
    // Without a file, they are about defaults that will not be used.
    if (flags.config) input.findings.forEach(session.report);
    if (input.init.dryRun) await session.startPreview();
    const { differences, elsewhere, ...summary } = await runReconfigure(session, input, {
      apiServer: flags['api-server'],
      discardEdits: flags['discard-edits'],
      updateProxy: flags['update-proxy'],
    });
    const changed = session.phases.some(({ status }) => status === 'changed');
    return {
      text: [
        `\n${changed ? 'This node has its new settings.' : 'This node has these settings already.'}`,
        ...followUpText(elsewhere),
      ].join('\n\n'),
      fields: {
        differences: differenceEvidence(differences).flatMap(({ lines }) => redactLines(lines)),
        elsewhere,
        ...summary,
      },
    };
  }
}
