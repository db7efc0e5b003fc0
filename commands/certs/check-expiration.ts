import { resolve } from 'node:path';
import { Flags } from '@oclif/core';
import { loadCluster } from '../../src/config/load-init.ts';
import { failed } from '../../src/model/failure.ts';
import { errorFinding } from '../../src/model/finding.ts';
import { command } from '../../src/model/remedy.ts';
import { readCredentials } from '../../src/pki/credentials.ts';
import { expirationInfo, expirationText, kubeletExpiration } from '../../src/pki/expiration.ts';
import { readInstalledNode } from '../../src/state/installed-node.ts';
import { installedLayout, storedLayout, type PkiLayout } from '../../src/state/pki-layout.ts';
import type { CommandResult, Session } from '../../src/state/session.ts';
import { BaseCommand } from '../support/command.ts';
import { configFlag } from '../support/config-flags.ts';
import { outputFlags, printerOf } from '../support/output-flag.ts';

async function layoutFrom(session: Session, flags: { config?: string; kubeconfig?: string }): Promise<PkiLayout> {
  if (!flags.config) return flags.kubeconfig ? storedLayout(session, flags.kubeconfig) : installedLayout(session);
  const { cluster, findings } = await loadCluster(session.host, { config: flags.config });
  findings.forEach(session.report);
  return cluster;
}

export default class CheckExpiration extends BaseCommand {
  static override summary = "List this node's certificates and their expiration dates.";
  static override description =
    "Exits with 1 if the kubelet's own certificate, which it should renew by itself, has expired or is missing.";
  static override flags = {
    config: configFlag,
    'cert-dir': Flags.string({
      helpValue: 'DIR',
      summary: 'The certificates directory. By default, the one that this node uses.',
    }),
    kubeconfig: Flags.string({
      helpValue: 'FILE',
      summary: 'Take the certificates directory from the configuration stored in this cluster.',
    }),
    ...outputFlags,
  };

  protected async execute(session: Session): Promise<CommandResult> {
    const { flags } = await this.parse(CheckExpiration);
    const print = await printerOf(session.host, flags);
    const { host } = session;
    const layout = await layoutFrom(session, flags);
    const certificatesDir = resolve(host.machine.workingDirectory, flags['cert-dir'] ?? layout.certificatesDir);
    const node = flags.config || flags['cert-dir'] ? undefined : await readInstalledNode(host);
    const all = await readCredentials(host.files, { ...layout, certificatesDir });
    const credentials = node?.role === 'worker' ? all.filter(({ name }) => name === 'ca') : all;
    if (!credentials.some(({ kind, certificate }) => kind !== 'kubeconfig' && certificate)) {
      const cause = `${certificatesDir} contains no certificates. The certs phase of init generates them.`;
      throw failed('missing-input', cause);
    }

    const kubelet = node && kubeletExpiration(all, host.clock.now());
    if (kubelet && (kubelet.missing || kubelet.residualTime < 0)) {
      const remedies = [command('For the fix:', 'nodeboot', 'doctor')];
      const [id, what] = kubelet.missing
        ? (['kubelet-credential-missing', 'is missing'] as const)
        : (['certificate-expired', 'has expired'] as const);
      session.report(errorFinding(id, `The kubelet's client certificate ${what}.`, { remedies }));
    }
    const info = expirationInfo(credentials, host.clock.now());
    const { certificates, certificateAuthorities } = info;
    return {
      isExact: !!print,
      text: print?.(info) ?? expirationText(info, kubelet),
      fields: { certificates, certificateAuthorities, kubelet },
    };
  }
}
