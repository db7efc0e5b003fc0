import type { Files } from '../../host/files.ts';
import { BACKUPS_DIR, PREVIOUS_FILES_DIR } from '../../model/paths.ts';
import type { ResetRecord } from '../../state/journal.ts';
import { AUTOMATIC } from '../copies.ts';
import { finalName } from './inventory.ts';

export interface AutomaticBackups {
  removed: string[];
  /** The newest archive, unless the cluster is known to have other control planes. */
  kept?: string;
}

/** Automatic backups contain the cluster's keys and Secrets, so reset removes them. Other files there are kept. */
export async function automaticBackups(files: Files, { clusterLivesOn }: ResetRecord): Promise<AutomaticBackups> {
  const names = (await files.list(BACKUPS_DIR)).filter((name) => AUTOMATIC.test(finalName(name)));
  const entries = names.map((name) => `${BACKUPS_DIR}/${name}`);
  // A name has the version before the time, so sorting by name would be wrong.
  const timeOf = (path: string): string => /\d{8}T\d{6}Z/.exec(path)?.[0] ?? '';
  const archives = entries.filter((path) => path.endsWith('.tar.gz'));
  const newest = archives.toSorted((one, other) => timeOf(one).localeCompare(timeOf(other))).at(-1);
  const kept = clusterLivesOn ? undefined : newest;
  const previous = (await files.exists(PREVIOUS_FILES_DIR)) ? [PREVIOUS_FILES_DIR] : [];
  return { removed: [...entries.filter((path) => path !== kept), ...previous], kept };
}
