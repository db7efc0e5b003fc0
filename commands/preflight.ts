import { Flags } from '@oclif/core';
import { previewSetup, ROLES } from '../phases/preflight/workflow.ts';
import { loadInit } from '../src/config/load-init.ts';
import type { CommandResult } from '../src/state/session.ts';
import { BaseCommand } from './support/command.ts';
import { initConfigFlags } from './support/config-flags.ts';
import { initSystemFlag } from './support/flags.ts';
import { installFlags, installOf } from './support/install-flags.ts';
import type { TerminalSession } from './support/terminal-session.ts';

export default class Preflight extends BaseCommand {
  static override summary = 'Check whether this host can become a node, even before its cluster exists.';
  static override description =
    "Runs the preflight checks of init or join against the cluster's configuration file, as a dry run. It does not contact the cluster, and pulls no image.";
  static override examples = ['nodeboot preflight --role worker --config cluster.yaml --install'];
  static override flags = {
    role: Flags.option({ options: ROLES, required: true, summary: 'What this host is to become.' })(),
    config: initConfigFlags.config,
    'ignore-preflight-errors': initConfigFlags['ignore-preflight-errors'],
    'node-ip': initConfigFlags['node-ip'],
    'node-name': initConfigFlags['node-name'],
    fix: Flags.boolean({ summary: 'Count what --fix of init or join would fix as fixed.' }),
    ...installFlags,
    ...initSystemFlag,
  };

  protected async execute(session: TerminalSession): Promise<CommandResult> {
    const { flags } = await this.parse(Preflight);
    const { role, fix, 'init-system': initSystem } = flags;
    await session.startPreview();
    const install = await installOf(session, flags);
    const installsPodNetwork = role === 'first-control-plane';
    const input = await loadInit(session.host, flags, { installsPodNetwork, bundle: install?.bundle });
    input.findings.forEach(session.report);
    await previewSetup(session, input, { role, fix, install, initSystem });
    return { changed: false };
  }
}
