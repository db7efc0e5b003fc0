// Works out a service's arguments from its files, as systemd and the launcher do at each start.
import type { Files } from '../../host/files.ts';
import type { ServiceSpec } from '../../model/service.ts';
import type { ArgumentSource, SettingsFile } from '../contract.ts';

export type Variables = Map<string, { path: string; value: string }>;
/** systemd ignores a line that starts with `export`. Only a shell expands variables, and has comments after a value. */
type Reader = 'systemd' | 'launcher' | 'shell';

const ASSIGNMENT = /^[ \t]*(export[ \t]+)?(\w+)=[ \t]*(?:"((?:[^"\\]|\\.)*)"|'([^']*)')?((?:[^\\\n]|\\.)*)/gms;
const WORD = /(?:"(?:[^"\\]|\\.)*"?|'[^']*'?|\\.|[^\s"'\\])+/gs;

export function splitWords(text: string): string[] {
  const unquoted = (word: string): string =>
    word.replace(
      /"((?:[^"\\]|\\.)*)"?|'([^']*)'?|\\(.)/gs,
      (_all, double?: string, single?: string, escaped?: string) =>
        double?.replace(/\\(.)/gs, '$1') ?? single ?? escaped ?? '',
    );
  return (text.match(WORD) ?? []).map(unquoted);
}

function expandVariables(variables: Variables, text: string): string {
  return text.replace(/\$\{?(\w+)\}?/g, (_all, name: string) => variables.get(name)?.value ?? '');
}

export function assign(variables: Variables, path: string, text: string, reader: Reader): void {
  const unescape = (value: string, escapes: RegExp): string => value.replaceAll('\\\n', '').replace(escapes, '$1');
  const expand = (value: string): string => (reader === 'shell' ? expandVariables(variables, value) : value);
  for (const [, exported, name = '', double = '', single = '', rest = ''] of text.matchAll(ASSIGNMENT)) {
    if (exported && reader === 'systemd') continue;
    const bare = unescape(reader === 'shell' ? rest.replace(/\s#.*/s, '') : rest, /\\(.)/g).trimEnd();
    variables.set(name, { path, value: expand(unescape(double, /\\(["\\$`])/g)) + single + expand(bare) });
  }
}

/** A later file overrides an earlier one. */
export async function loadEnvironmentFiles(
  files: Files,
  service: ServiceSpec,
  variables: Variables,
  { paths, reader }: { paths: string[]; reader: Reader },
): Promise<void> {
  for (const path of paths) {
    // The first file is nodeboot's. It may not be written yet, but it will set the first variable.
    if (path === service.environmentFiles[0]) assign(variables, path, `${service.argumentVariables[0]}=`, reader);
    assign(variables, path, (await files.tryRead(path)) ?? '', reader);
  }
}

export function argumentsIn(variables: Variables, name: string): ArgumentSource[] {
  const found = variables.get(name);
  return found ? [{ path: found.path, words: splitWords(found.value) }] : [];
}

/** What the launcher adds to the service's fixed arguments. */
export async function launcherArguments(
  files: Files,
  service: ServiceSpec,
  settings?: SettingsFile,
): Promise<ArgumentSource[]> {
  const variables: Variables = new Map();
  if (settings) assign(variables, settings.path, (await files.tryRead(settings.path)) ?? '', 'shell');
  const first = settings ? argumentsIn(variables, settings.variable) : [];
  await loadEnvironmentFiles(files, service, variables, { paths: service.environmentFiles, reader: 'launcher' });
  return [...first, ...service.argumentVariables.flatMap((name) => argumentsIn(variables, name))];
}

/** Whether the arguments say which cluster to join, as no distribution's bare definition does. */
export function hasKubeconfig(sources: ArgumentSource[]): boolean {
  return sources.some(({ words }) => words.some((word) => /^--kubeconfig\b/.test(word)));
}

/** The flags in a shell script's commands and in `command_args`, with the variables of the files that it sources. */
export async function scriptArguments(
  files: Files,
  service: ServiceSpec,
  path: string,
  settings?: SettingsFile,
): Promise<ArgumentSource[]> {
  const code = ((await files.tryRead(path)) ?? '').replace(/^\s*#.*$/gm, '').replaceAll('\\\n', ' ');
  const sourced = [...code.matchAll(/(?:^|[\s;&|])(?:\.|source)\s+["']?(\/[^\s"';]+)/g)].map(([, file = '']) => file);
  const variables: Variables = new Map();
  const paths = [...(settings ? [settings.path] : []), ...sourced];
  await loadEnvironmentFiles(files, service, variables, { paths, reader: 'shell' });
  assign(variables, path, code, 'shell');
  const commands = code.split('\n').filter((line) => !/^\s*(export\s+)?\w+=/.test(line));
  const lines = [
    ...commands.filter((line) => /\bexec\b|daemon\b|kubelet\s+[-$]/.test(line)),
    variables.get('command_args')?.value ?? '',
  ];
  const isGenerated =
    code.includes(service.argumentVariables[0] ?? '\0') && sourced.includes(service.environmentFiles[0] ?? '');
  return [
    { path, words: splitWords(expandVariables(variables, lines.join(' '))) },
    ...(isGenerated ? [{ path: service.environmentFiles[0] ?? '', words: [] }] : []),
  ];
}
