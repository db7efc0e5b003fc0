import type { Context } from '../../host/context.ts';
import type { Finding } from '../../model/finding.ts';
import { currentSettings } from '../../state/current-settings.ts';
import { openJournal } from '../../state/journal.ts';
import { inspectHost } from '../preflight.ts';
import type { DoctorContext } from './context.ts';

export async function examineHost(context: Context, { host, init, node }: DoctorContext): Promise<Finding[]> {
  const { settings } = await currentSettings(context, node, await openJournal(host.files), undefined, 0);
  const findings = await inspectHost(host, init, settings);
  // On a node that is made, the address was not chosen badly but has changed, which is told elsewhere.
  return findings.filter(({ id }) => id !== 'address-not-local');
}
