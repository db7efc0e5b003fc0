import { Flags, type Command } from '@oclif/core';
import { initWorkflow } from '../../phases/init/workflow.ts';
import { loadInit } from '../../src/config/load-init.ts';
import { toYaml } from '../../src/model/yaml.ts';
import { addonObjects, type Addon } from '../../src/node/addons.ts';
import { withCompleteNoProxy } from '../../src/node/set-up/host-defaults.ts';
import { requestedSettings } from '../../src/node/set-up/init.ts';
import { joinText } from '../../src/output/init-text.ts';
import type { Traits } from '../../src/pipeline/phase.ts';
import type { CommandResult } from '../../src/state/session.ts';
import { BaseCommand } from '../support/command.ts';
import { initConfigFlags } from '../support/config-flags.ts';
import { fixFlag, kubeconfigFlag, setupFlags } from '../support/flags.ts';
import { initWithFlags, secretFlags, summaryOf, type InitFlags } from '../support/init-run.ts';
import { sourceFlags } from '../support/install-flags.ts';
import { flagsFor, phaseCommands } from '../support/phase-commands.ts';
import type { TerminalSession } from '../support/terminal-session.ts';

const phaseFlags = {
  ...secretFlags,
  ...fixFlag,
  ...sourceFlags,
  ...kubeconfigFlag,
  'kubeconfig-dir': Flags.string({
    helpValue: 'DIR',
    summary: 'Where to write kubeconfigs. By default, /etc/kubernetes.',
  }),
  'print-manifest': Flags.boolean({ summary: "Print the addon's objects, and install nothing." }),
};

async function printManifest(session: TerminalSession, flags: InitFlags, addon: Addon): Promise<CommandResult> {
  const input = await loadInit(session.host, flags, { installsPodNetwork: true });
  input.findings.forEach(session.report);
  const objects = await addonObjects(
    session.host,
    await withCompleteNoProxy(session.host, requestedSettings(input)),
    addon,
  );
  return { text: objects.map((object) => `---\n${toYaml(object)}`).join(''), fields: { objects } };
}

/** A phase that produces a secret prints it alone on the last line, as kubeadm does, for scripts to read. */
async function runPhase(session: TerminalSession, flags: InitFlags, path: string): Promise<CommandResult> {
  const result = await initWithFlags(session, flags, path);
  const { tokens, certificateKey } = session.host.isPreview ? { tokens: [], certificateKey: undefined } : result;
  if (path === 'upload-certs' && !flags['skip-certificate-key-print'])
    return { text: certificateKey, fields: { certificateKey } };
  if (path === 'bootstrap-token' && !flags['skip-token-print']) return { text: tokens.join('\n'), fields: { tokens } };
  if (path !== 'show-join-command') return {};
  const { summary, fields } = summaryOf(result, flags);
  return { text: joinText(summary), fields };
}

function commandFor(path: string, phase: Traits): Command.Class {
  return class InitPhase extends BaseCommand {
    static override flags = { ...initConfigFlags, ...flagsFor(phase, phaseFlags), ...setupFlags };

    protected async execute(session: TerminalSession): Promise<CommandResult> {
      const flags = (await this.parse()).flags as InitFlags;
      if (flags['print-manifest'])
        return printManifest(session, flags, path === 'addon/coredns' ? 'coredns' : 'kube-proxy');
      return runPhase(session, flags, path);
    }
  };
}

export default phaseCommands(initWorkflow, commandFor);
