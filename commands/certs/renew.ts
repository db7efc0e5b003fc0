import { resolve } from 'node:path';
import { Args, Flags } from '@oclif/core';
import { runRenew } from '../../phases/renew/workflow.ts';
import { loadCluster } from '../../src/config/load-init.ts';
import { RENEWABLE_NAMES } from '../../src/lifecycle/renew/prepare.ts';
import { parseDuration } from '../../src/model/duration.ts';
import { invalid } from '../../src/model/failure.ts';
import { table } from '../../src/model/table.ts';
import type { CommandResult, Session } from '../../src/state/session.ts';
import { BaseCommand } from '../support/command.ts';
import { configFlag, initConfigFlags } from '../support/config-flags.ts';
import { controlPlaneSettings } from '../support/control-plane-settings.ts';
import { dryRunFlag, initSystemFlag, kubeconfigFlag } from '../support/flags.ts';

/** Parses a Go duration, which may also start with a number of days. */
function parseSpan(text: string): number {
  const ms = parseDuration(text.replace(/^(\d+)d/, (_whole, days: string) => `${Number(days) * 24}h`));
  if (ms === undefined)
    throw invalid('usage', `--if-expiring-within must be a duration such as 30d or 12h, not "${text}".`);
  return ms;
}

export default class Renew extends BaseCommand {
  static override summary = "Renew this node's certificates, and restart the components that cannot reload them.";
  static override description =
    'Also works after the certificates expire, with the API server down. CAs are not renewed.';
  static override examples = ['nodeboot certs renew all', 'nodeboot certs renew all --if-expiring-within 30d'];
  static override args = {
    name: Args.string({
      description: 'The certificate to renew.',
      options: ['all', ...RENEWABLE_NAMES],
      required: true,
      ignoreStdin: true,
    }),
  };
  static override flags = {
    config: configFlag,
    'cert-dir': Flags.string({ helpValue: 'DIR', summary: "The certificates directory. Defaults to this node's." }),
    'if-expiring-within': Flags.string({
      helpValue: 'TIME',
      summary: 'Renew only certificates that expire within this time, such as 30d.',
    }),
    'ignore-preflight-errors': initConfigFlags['ignore-preflight-errors'],
    ...kubeconfigFlag,
    ...dryRunFlag,
    ...initSystemFlag,
  };

  protected async execute(session: Session): Promise<CommandResult> {
    const { args, flags } = await this.parse(Renew);
    const { config, kubeconfig, 'cert-dir': directory, 'if-expiring-within': within } = flags;
    const withinMs = within === undefined ? undefined : parseSpan(within);
    const loaded =
      config === undefined ? undefined : await loadCluster(session.host, { config, 'cert-dir': directory });
    loaded?.findings.forEach(session.report);
    const ignorePreflightErrors = flags['ignore-preflight-errors']?.flatMap((list) => list.split(',')) ?? [];
    const renewed = await runRenew(session, {
      name: args.name,
      withinMs,
      kubeconfig,
      ignorePreflightErrors,
      cluster: loaded?.cluster,
      certificatesDir: directory && resolve(session.host.machine.workingDirectory, directory),
      settingsWithoutNode: async () => {
        const defaults = await controlPlaneSettings(session, { 'cert-dir': directory });
        return {
          ...defaults,
          node: { ...defaults.node, ignorePreflightErrors },
          cluster: loaded?.cluster ?? defaults.cluster,
        };
      },
    });

    const rows = renewed.map(({ name, expires = '' }) => [name, expires]);
    const copies = renewed.some(({ name }) => name === 'admin.conf')
      ? '\n\nCopies of admin.conf, such as ~/.kube/config, still contain the old certificate.'
      : '';
    const text =
      rows.length > 0
        ? `\n${table([['RENEWED', 'EXPIRES'], ...rows])}${copies}`
        : `No certificate expires within ${within}.`;
    return { text, fields: { renewed } };
  }
}
