import { resolve } from 'node:path';
import { Flags } from '@oclif/core';
import { loadCluster } from '../../src/config/load-init.ts';
import { failed } from '../../src/model/failure.ts';
import { toYaml } from '../../src/model/yaml.ts';
import { readCredentials } from '../../src/pki/credentials.ts';
import { expirationInfo, expirationText } from '../../src/pki/expiration.ts';
import { installedLayout, storedLayout, type PkiLayout } from '../../src/state/pki-layout.ts';
import type { CommandResult, Session } from '../../src/state/session.ts';
import { BaseCommand } from '../support/command.ts';
import { configFlag } from '../support/config-flags.ts';

async function layoutFrom(session: Session, flags: { config?: string; kubeconfig?: string }): Promise<PkiLayout> {
  if (!flags.config) return flags.kubeconfig ? storedLayout(session, flags.kubeconfig) : installedLayout(session);
  const { cluster, findings } = await loadCluster(session.host, { config: flags.config });
  findings.forEach(session.report);
  return cluster;
}

export default class CheckExpiration extends BaseCommand {
  static override summary = "List this control plane's certificates, and when each expires.";
  static override flags = {
    config: configFlag,
    'cert-dir': Flags.string({ helpValue: 'DIR', summary: 'Where they are. By default, where this node has them.' }),
    kubeconfig: Flags.string({ helpValue: 'FILE', summary: 'Ask this cluster where they are, in place of the node.' }),
    output: Flags.string({ char: 'o', options: ['text', 'json', 'yaml'], summary: "Print in one of kubeadm's forms." }),
  };

  protected async execute(session: Session): Promise<CommandResult> {
    const { flags } = await this.parse(CheckExpiration);
    const { host } = session;
    const layout = await layoutFrom(session, flags);
    const certificatesDir = resolve(host.machine.workingDirectory, flags['cert-dir'] ?? layout.certificatesDir);
    const credentials = await readCredentials(host.files, { ...layout, certificatesDir });
    if (!credentials.some(({ kind, certificate }) => kind !== 'kubeconfig' && certificate)) {
      throw failed('missing-input', `${certificatesDir} holds no certificates. The phase certs makes them.`);
    }

    const info = expirationInfo(credentials, host.clock.now());
    const forms: Record<string, string> = { json: JSON.stringify(info, null, 4), yaml: toYaml(info) };
    const { certificates, certificateAuthorities } = info;
    return {
      text: forms[flags.output ?? ''] ?? expirationText(info),
      fields: { certificates, certificateAuthorities },
    };
  }
}
