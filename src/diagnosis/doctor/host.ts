import type { Workplace } from '../../host/wait.ts';
import type { Finding } from '../../model/finding.ts';
import { currentSettings } from '../../node/current-settings.ts';
import { openJournal } from '../../node/journal.ts';
import { inspectHost } from '../preflight.ts';
import type { Patient } from './patient.ts';

export async function examineHost(workplace: Workplace, { host, init, node }: Patient): Promise<Finding[]> {
  const { settings } = await currentSettings(workplace, node, await openJournal(host.files), undefined, 0);
  const findings = await inspectHost(host, init, settings);
  // On a node that is made, the address was not chosen badly but has changed, which is told elsewhere.
  return findings.filter(({ id }) => id !== 'address-not-local');
}
