import type { Context } from '../../host/context.ts';
import type { InitSystem } from '../../init-systems/contract.ts';
import type { NodeSettings } from '../../model/config.ts';
import type { Finding } from '../../model/finding.ts';
import { currentSettings } from '../../state/current-settings.ts';
import { openJournal } from '../../state/journal.ts';
import { runChecks } from '../checks/all.ts';
import { checkContext } from '../checks/context.ts';
import type { DoctorContext } from './context.ts';

export async function examineHost(context: DoctorContext): Promise<Finding[]> {
  const { host, init, node } = context;
  const { settings } = await currentSettings(context, node, await openJournal(host.files), undefined, 0);
  const findings = await recheckHost(context, init, settings);
  // On an existing node, this means that the address has changed, which `examineAddress` reports.
  return findings.filter(({ id }) => id !== 'address-not-local');
}

/** The preflight checks that apply to a node that is already set up. */
export function recheckHost(context: Context, init: InitSystem, settings: NodeSettings): Promise<Finding[]> {
  const { node, localAPIEndpoint } = settings;
  const options = { node, localAPIEndpoint, cluster: settings, init, origins: [], resuming: true, finished: true };
  return runChecks(checkContext(context, { command: 'doctor', ...options }), 'all');
}
