import { Flags } from '@oclif/core';
import { runReset } from '../../phases/reset/workflow.ts';
import type { FlagValues } from '../../src/config/flags.ts';
import { loadReset } from '../../src/config/load-reset.ts';
import type { CommandResult } from '../../src/state/session.ts';
import { resetConfigFlags } from './config-flags.ts';
import { dryRunFlag, initSystemFlag, yesFlag } from './flags.ts';
import type { TerminalSession } from './terminal-session.ts';

export const resetFlags = {
  ...resetConfigFlags,
  force: Flags.boolean({ char: 'f', summary: 'Do not ask for confirmation.' }),
  'allow-quorum-loss': Flags.boolean({
    summary: "Continue even if etcd may lose quorum. A copy of this member's data and keys is kept.",
  }),
  kubeconfig: Flags.string({
    helpValue: 'FILE',
    summary: "The kubeconfig to use to delete the Node. By default, this node's.",
  }),
  ...yesFlag,
  ...dryRunFlag,
  ...initSystemFlag,
};

type ResetFlags = FlagValues & {
  force?: boolean;
  kubeconfig?: string;
  'allow-quorum-loss'?: boolean;
  'cleanup-network'?: boolean;
};

export async function resetWithFlags(
  session: TerminalSession,
  flags: ResetFlags,
  phase?: string,
): Promise<CommandResult> {
  const { reset, findings } = await loadReset(session.host, flags);
  findings.forEach(session.report);
  if (reset.dryRun) await session.startPreview();
  const options = {
    phase,
    kubeconfig: flags.kubeconfig,
    allowQuorumLoss: flags['allow-quorum-loss'],
    cleanupNetwork: flags['cleanup-network'] ?? phase === 'cleanup-network',
  };
  const left = await runReset(session, { ...reset, force: flags.force ?? reset.force }, options);
  const text =
    left.length > 0
      ? ['\nThis host is no longer a node. What is left:', ...left.map((line) => `  - ${line}`)].join('\n')
      : undefined;
  return { text, fields: { left } };
}
