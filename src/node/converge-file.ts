import { changes } from '../merge/changes.ts';
import type { NodeSettings } from '../model/config.ts';
import { infoFinding } from '../model/finding.ts';
import { sameMeaning, toJson } from '../model/json.ts';
import { toYaml, tryFromYaml } from '../model/yaml.ts';
import type { InstalledFiles } from '../pipeline/installed-files.ts';
import type { FilesContext, NodeContext } from './context.ts';

/** Whether a file that differs from the settings may be replaced. If not, `finding` is reported. */
export function mayReplace(
  { overwrite, report }: FilesContext<NodeSettings>,
  path: string,
  finding = infoFinding('file-drift', `${path} differs from the configuration, and was left as it is.`),
): boolean {
  if (!overwrite) report(finding);
  return overwrite;
}

/** A file as older releases wrote it is replaced only if that is allowed and makes a difference to its component. */
export function keepsEarlierForm({ overwrite }: FilesContext<NodeSettings>, earlier: object, wanted: object): boolean {
  return !overwrite || changes(toJson(earlier), toJson(wanted)).length === 0;
}

export async function convergeFile(
  context: FilesContext<NodeSettings>,
  file: { path: string; content: string; mode: number },
  isSame = (present: string): boolean => present === file.content,
): Promise<boolean> {
  const present = await context.host.files.read(file.path);
  if (present !== undefined && (isSame(present) || !mayReplace(context, file.path))) return false;
  await context.host.files.write(file.path, file.content, file.mode);
  return true;
}

/** Compares the parsed documents, so that formatting alone causes no rewrite or restart. */
export function convergeYaml(
  context: FilesContext<NodeSettings>,
  path: string,
  document: unknown,
  mode: number,
): Promise<boolean> {
  const isSame = (present: string): boolean => sameMeaning(tryFromYaml(present), document);
  return convergeFile(context, { path, content: toYaml(document), mode }, isSame);
}

/** Installs only what is missing. */
export function withoutReplacing(context: NodeContext): InstalledFiles {
  const { host, installed } = context;
  return {
    owns: (path) => installed.owns(path),
    uninstall: async () => false,
    async install(path, content, mode) {
      const present = await host.files.read(path);
      const isKept = present !== undefined && (present === content || !mayReplace(context, path));
      return isKept ? { changed: false } : installed.install(path, content, mode);
    },
  };
}
