import { infoFinding } from '../model/finding.ts';
import { sameMeaning } from '../model/json.ts';
import { tryFromYaml, toYaml } from '../model/yaml.ts';
import type { FilesWork } from './context.ts';

/** Whether a file that is there and differs from the settings may be replaced. If not, the user hears of it. */
export function mayReplace(
  { owner, report }: Pick<Pick<FilesWork, 'host' | 'owner' | 'report'>, 'owner' | 'report'>,
  path: string,
): boolean {
  if (owner === 'settings') return true;
  report(infoFinding('file-drift', `${path} differs from what the configuration gives, and was left as it is.`));
  return false;
}

export async function convergeFile(
  context: Pick<FilesWork, 'host' | 'owner' | 'report'>,
  file: { path: string; content: string; mode: number },
  isSame = (present: string): boolean => present === file.content,
): Promise<boolean> {
  const present = await context.host.files.read(file.path);
  if (present !== undefined && (isSame(present) || !mayReplace(context, file.path))) return false;
  await context.host.files.write(file.path, file.content, file.mode);
  return true;
}

/** Compares by meaning, so that a file is not rewritten, and its pod restarted, for its layout alone. */
export function convergeYaml(
  context: Pick<FilesWork, 'host' | 'owner' | 'report'>,
  path: string,
  document: unknown,
  mode: number,
): Promise<boolean> {
  const isSame = (present: string): boolean => sameMeaning(tryFromYaml(present), document);
  return convergeFile(context, { path, content: toYaml(document), mode }, isSame);
}
