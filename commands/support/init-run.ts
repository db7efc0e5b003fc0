import { Flags } from '@oclif/core';
import { runInit, type InitResult } from '../../phases/init/workflow.ts';
import type { FlagValues } from '../../src/config/flags.ts';
import { loadInit } from '../../src/config/load-init.ts';
import { joinArguments } from '../../src/kube/join-command.ts';
import { commandLine } from '../../src/model/shell.ts';
import type { InitSummary } from '../../src/output/init-text.ts';
import { PROGRAM } from './called-as.ts';
import { installOf, type InstallFlags } from './install-flags.ts';
import type { TerminalSession } from './terminal-session.ts';

export const secretFlags = {
  'upload-certs': Flags.boolean({
    summary: 'Store the shared certificates in the cluster, so that control planes can join.',
  }),
  'skip-token-print': Flags.boolean({ summary: 'Leave the bootstrap token out of the output.' }),
  'skip-certificate-key-print': Flags.boolean({ summary: 'Leave the certificate key out of the output.' }),
};

export type InitFlags = FlagValues &
  InstallFlags & {
    fix?: boolean;
    adopt?: boolean;
    kubeconfig?: string;
    'kubeconfig-dir'?: string;
    'init-system'?: string;
  } & Partial<Record<keyof typeof secretFlags, boolean>>;

export async function initWithFlags(session: TerminalSession, flags: InitFlags, phase?: string): Promise<InitResult> {
  const usesTokens = phase === undefined || ['bootstrap-token', 'show-join-command'].includes(phase);
  const stores = phase === undefined || phase.startsWith('upload-config');
  const skipsManifests =
    phase !== undefined && !/^(preflight|control-plane|upload-config|addon|pod-network)/.test(phase);
  const install = await installOf(session, flags, phase);
  const input = await loadInit(session.host, flags, {
    usesTokens,
    stores,
    installsPodNetwork: true,
    skipsManifests,
    bundle: install?.bundle,
  });
  input.findings.forEach(session.report);
  if (input.init.dryRun) await session.startPreview();
  const { fix, adopt, kubeconfig } = flags;
  const { 'kubeconfig-dir': kubeconfigDir, 'init-system': initSystem, 'upload-certs': uploadCerts } = flags;
  return runInit(session, input, { phase, fix, adopt, install, kubeconfig, kubeconfigDir, initSystem, uploadCerts });
}

const WITHHELD = '<value withheld>';

/** The join commands and their parts, without the secrets that the `--skip-*-print` flags hide. */
export function summaryOf(result: InitResult, flags: InitFlags): { summary: InitSummary; fields: object } {
  const { wasSetUp, isOneNode, join, hasEndpoint, certificateKey } = result;
  const token = flags['skip-token-print'] ? undefined : join?.token;
  const key = flags['skip-certificate-key-print'] ? undefined : certificateKey;
  const line = (shownKey?: string, ...more: string[]): string | undefined =>
    join &&
    commandLine([PROGRAM, ...joinArguments({ ...join, token: token ?? WITHHELD, certificateKey: shownKey }), ...more]);
  const forControlPlane = certificateKey ? line(key ?? WITHHELD) : line(undefined, '--control-plane');
  const [worker, controlPlane] = [line(), hasEndpoint ? forControlPlane : undefined];
  return {
    summary: { program: PROGRAM, wasSetUp, isOneNode, worker, controlPlane, sharesCertificates: !!certificateKey },
    fields: { joinCommand: worker ?? null, controlPlaneJoinCommand: controlPlane, ...join, token, certificateKey: key },
  };
}
