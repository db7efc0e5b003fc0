import { Flags } from '@oclif/core';
import { runReconfigure } from '../phases/reconfigure/workflow.ts';
import { followUpText } from '../src/lifecycle/reconfigure/follow-up.ts';
import { loadReconfigure } from '../src/lifecycle/reconfigure/input.ts';
import { redactLines } from '../src/model/secrets.ts';
import { differenceEvidence } from '../src/node/set-up/compare.ts';
import type { CommandResult } from '../src/state/session.ts';
import { BaseCommand } from './support/command.ts';
import { initConfigFlags, podNetworkFlag } from './support/config-flags.ts';
import { discardEditsFlag, dryRunFlag, initSystemFlag, timingsFlag, yesFlag } from './support/flags.ts';
import type { TerminalSession } from './support/terminal-session.ts';

export default class Reconfigure extends BaseCommand {
  static override summary = 'Change the settings of a running node, or move it to a new address.';
  static override description =
    'Shows the changes, asks for confirmation, applies them, and rolls back if a component fails to start. Each document in the file replaces the current document of that kind. Manual edits are kept. Without --config, applies the configuration stored in the cluster.';
  static override examples = [
    'nodeboot reconfigure --config cluster.yaml',
    'nodeboot reconfigure --apiserver-advertise-address 192.0.2.31',
    'nodeboot reconfigure --pod-network kube-flannel.yml',
    'nodeboot reconfigure --virtual-address 192.0.2.10',
    'nodeboot reconfigure --api-server 192.0.2.31:6443',
  ];
  static override flags = {
    config: initConfigFlags.config,
    'apiserver-advertise-address': initConfigFlags['apiserver-advertise-address'],
    'ignore-preflight-errors': initConfigFlags['ignore-preflight-errors'],
    patches: initConfigFlags.patches,
    'pod-network': podNetworkFlag(
      'Install this pod network, or apply its manifests again. An add-on takes over from the bridge.',
    ),
    'virtual-address': initConfigFlags['virtual-address'],
    'api-server': Flags.string({ helpValue: 'HOST[:PORT]', summary: "On a worker, the API server's new address." }),
    'node-ip': Flags.string({
      helpValue: 'IP[,IP]',
      summary:
        'On a worker, its own new address. By default, a lost one is replaced by the one that leads to the API server.',
    }),
    'update-proxy': Flags.boolean({ summary: "Apply this shell's HTTP_PROXY, HTTPS_PROXY and NO_PROXY to the node." }),
    ...discardEditsFlag,
    ...yesFlag,
    ...dryRunFlag,
    ...initSystemFlag,
    ...timingsFlag,
  };

  protected async execute(session: TerminalSession): Promise<CommandResult> {
    const { 'node-ip': nodeIp, ...flags } = (await this.parse(Reconfigure)).flags;
    const input = await loadReconfigure(session.host, flags);
    // Without a file, the findings concern defaults that will not be used.
    if (flags.config) input.findings.forEach(session.report);
    if (input.init.dryRun) await session.startPreview();
    const { differences, elsewhere, ...summary } = await runReconfigure(session, input, {
      apiServer: flags['api-server'],
      nodeIp: nodeIp || undefined,
      discardEdits: flags['discard-edits'],
      updateProxy: flags['update-proxy'],
    });
    const changed = session.phases.some(({ status }) => status === 'changed');
    return {
      text: [
        `\n${changed ? 'The new settings were applied to this node.' : 'This node already has these settings.'}`,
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
