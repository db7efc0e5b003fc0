import { Args, Flags, type Command } from '@oclif/core';
import { runUpgrade, type UpgradeResult } from '../../phases/upgrade/workflow.ts';
import type { FlagValues } from '../../src/config/flags.ts';
import { loadUpgrade } from '../../src/config/load-upgrade.ts';
import type { CommandResult } from '../../src/state/session.ts';
import { PROGRAM } from './called-as.ts';
import { BaseCommand } from './command.ts';
import { upgradeChangeFlags, upgradeConfigFlags, upgradeVersionFlags } from './config-flags.ts';
import { discardEditsFlag, dryRunFlag, initSystemFlag, kubeconfigFlag, timingsFlag, yesFlag } from './flags.ts';
import { sourceFlags, sourceOf, type InstallFlags } from './install-flags.ts';
import type { TerminalSession } from './terminal-session.ts';

export const versionArgument = {
  version: Args.string({
    description: "A full version, such as v1.34.3. With --bundle, the bundle's by default.",
    ignoreStdin: true,
  }),
};

export const nodeFlags = {
  ...upgradeConfigFlags,
  ...upgradeChangeFlags,
  ...sourceFlags,
  ...discardEditsFlag,
  ...yesFlag,
  ...kubeconfigFlag,
  ...dryRunFlag,
  ...initSystemFlag,
  ...timingsFlag,
};

export const applyFlags = {
  ...nodeFlags,
  ...upgradeVersionFlags,
  force: Flags.boolean({
    char: 'f',
    summary: 'Skip the confirmation, and allow old kubelets or a pre-release version.',
  }),
};

export function closingText(result: UpgradeResult, step: string, skipped: string[], { bundle }: InstallFlags): string {
  const withBundle = bundle ? ' --bundle FILE' : '';
  const { kubernetesVersion: version, backup, kubeletVersion, ownsKubelet } = result;
  const left = result.controlPlanesLeft?.join(', ') ?? 'any other control-plane node that is not upgraded yet';
  const restartsKubelet = (step === 'node' || ownsKubelet) && !skipped.includes('kubelet-restart');
  const isKubeletDone = restartsKubelet && kubeletVersion === version;
  const uncordon = 'If you drained this node: kubectl uncordon NODE';
  const needed = step === 'apply' ? 'control-plane or upload-config' : 'control-plane';
  const stepsHere = [
    `Before you upgrade any other node, run the same command here again, without skipping ${needed}`,
    ...(isKubeletDone ? [uncordon] : []),
  ];
  const stepsAfter = [
    ...(left ? [`On ${left}, one at a time: ${PROGRAM} upgrade node${withBundle}`] : []),
    isKubeletDone
      ? uncordon
      : `On each node whose kubelet is older: drain it, install kubelet ${version}, run ${PROGRAM} upgrade node, and uncordon it`,
    ...(isKubeletDone && step === 'apply'
      ? [`On each worker: drain it, run ${PROGRAM} upgrade node${withBundle}, and uncordon it`]
      : []),
  ];
  const steps = [
    // Only the cluster can tell what a skipped phase has left undone.
    ...(skipped.length > 0 ? [`To see what is left, on a control-plane node: ${PROGRAM} upgrade plan ${version}`] : []),
    ...(result.isPartial ? stepsHere : stepsAfter),
  ];
  const reached = `${isKubeletDone ? 'This node is' : "This node's settings and static pods are"} at ${version}.`;
  return [
    `\n${skipped.length > 0 ? `The upgrade to ${version} ran without ${skipped.join(', ')}.` : reached}`,
    ...(backup ? [`A backup from before the upgrade is in ${backup}.`] : []),
    '\nNext:',
    ...steps.map((line) => `  - ${line}`),
  ].join('\n');
}

export async function upgradeWithFlags(
  session: TerminalSession,
  step: 'apply' | 'node',
  flags: FlagValues & InstallFlags & { kubeconfig?: string; 'discard-edits'?: boolean },
  { version, phase }: { version?: string; phase?: string } = {},
): Promise<CommandResult> {
  const input = await loadUpgrade(session.host, step, flags, version);
  input.findings.forEach(session.report);
  if (input.upgrade.dryRun) await session.startPreview();
  const { kubeconfig, 'discard-edits': discardEdits } = flags;
  const result = await runUpgrade(session, step, input, {
    phase,
    kubeconfig,
    discardEdits,
    install: await sourceOf(session, flags),
  });
  const { isPartial: _isPartial, ...fields } = result;
  return {
    text: phase === undefined ? closingText(result, step, input.upgrade.skipPhases, flags) : undefined,
    fields,
  };
}

export function upgradePhaseCommand(step: 'apply' | 'node', path: string): Command.Class {
  const { 'skip-phases': _skip, ...flags } = step === 'apply' ? applyFlags : nodeFlags;
  return class UpgradePhase extends BaseCommand {
    static override args = step === 'apply' ? versionArgument : {};
    static override flags = flags;

    protected async execute(session: TerminalSession): Promise<CommandResult> {
      const parsed = await this.parse(UpgradePhase);
      const { version } = parsed.args as { version?: string };
      return upgradeWithFlags(session, step, parsed.flags, { version, phase: path });
    }
  };
}
