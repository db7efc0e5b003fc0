import { infoFinding } from '../../model/finding.ts';
import type { InstalledFiles } from '../../pipeline/installed-files.ts';
import type { CheckContext } from '../checks/context.ts';

export interface FixContext extends CheckContext {
  installed: InstalledFiles;
  /** Who makes the changes, for messages. */
  actor: '--fix' | 'Preflight';
}

/** Thrown by a fix that is unsafe to apply. The message follows "--fix did not ...:". */
export class Declined extends Error {}

export function listChange({ report, actor }: FixContext, change: string): void {
  report(infoFinding('host-fixed', `${actor}: ${change}.`));
}

/** Keeps a copy, and the file's mode. */
export async function editFile(context: FixContext, path: string, content: string): Promise<void> {
  const mode = (await context.host.files.stat(path))?.mode ?? 0o644;
  const { changed, copy } = await context.installed.install(path, content, mode);
  if (changed) listChange(context, `edit ${path}${copy ? `, keeping a copy in ${copy}` : ''}`);
}
