import { servicePaths, SIGNATURE } from '../../../templates/services/paths.ts';
import {
  environmentFile,
  prepareScript,
  settingFiles,
  SHARE_MOUNTS,
  type SettingFile,
} from '../../../templates/services/prepare.ts';
import type { Host } from '../../host/host.ts';
import { mountHolding, readMounts } from '../../host/mounts.ts';
import { infoFinding, type Finding } from '../../model/finding.ts';
import type { HostSetting, ServiceSpec } from '../../model/service.ts';
import type { InstalledFiles } from '../../pipeline/installed-files.ts';
import type { Definition, Installation, Objection, ServiceFile } from '../contract.ts';

export function isOurs(content: string | undefined): boolean {
  return content?.includes(SIGNATURE) === true;
}

/** The content of a file that exists and that nodeboot did not write. */
export async function foreignContent(host: Host, path: string): Promise<string | undefined> {
  const content = await host.files.tryRead(path);
  return isOurs(content) ? undefined : content;
}

export function withoutComments(text: string): string {
  return text.replace(/^\s*#.*$/gm, '');
}

/** Why a definition, with the settings that it reads, is unusable under any init. */
export function objectionTo(text: string, service: ServiceSpec): string | undefined {
  const code = withoutComments(text);
  const unread = service.requiredFiles.find((path) => !code.includes(path));
  if (unread !== undefined) return `does not read ${unread}`;
  return /^\s*exec\b.*(2>\s*\/dev\/null|>\s*\/dev\/null\s+2>&1)/m.test(code) ? 'discards the log' : undefined;
}

export function replacedFinding({ path, reason }: Objection, copy: string | undefined): Finding {
  const outcome = copy === undefined ? 'overrode it' : `replaced it and kept a copy in ${copy}`;
  return infoFinding('service-replaced', `${path} ${reason}, so nodeboot ${outcome}.`);
}

export async function installDefinition(definition: Definition, files: InstalledFiles): Promise<Installation> {
  const installation: Installation = { changed: false, findings: [...(definition.findings ?? [])] };
  for (const { path, content, mode } of definition.files) {
    const { changed, copy } = await files.install(path, content, mode);
    installation.changed ||= changed;
    if (changed && definition.replaces?.path === path)
      installation.findings.push(replacedFinding(definition.replaces, copy));
  }
  return installation;
}

export async function anyInstalled(host: Host, paths: string[], files: InstalledFiles): Promise<boolean> {
  const contents = await Promise.all(paths.map((path) => host.files.tryRead(path)));
  return contents.some(isOurs) || paths.some((path) => files.owns(path));
}

export async function uninstall(host: Host, paths: string[], files: InstalledFiles): Promise<boolean> {
  let changed = false;
  for (const path of paths) {
    if (await files.uninstall(path)) changed = true;
    // Left by a run whose state file is gone.
    if (isOurs(await host.files.tryRead(path)) && (await host.files.remove(path))) changed = true;
  }
  return changed;
}

export async function removeIfEmpty(host: Host, directory: string): Promise<void> {
  const isDirectory = (await host.files.lstat(directory))?.type === 'directory';
  if (isDirectory && (await host.files.list(directory)).length === 0) await host.files.remove(directory);
}

/** The two files that a service has under every init. */
export async function commonFiles(host: Host, service: ServiceSpec): Promise<ServiceFile[]> {
  const { environment, prepare } = servicePaths(service.name);
  // Sharing mounts is the operator's decision. Once they are found shared, a reboot must not undo it.
  const mounts = await readMounts(host.files);
  const sharedMounts =
    mountHolding(mounts, '/')?.shared === true || (await host.files.tryRead(prepare))?.includes(SHARE_MOUNTS) === true;
  return [
    { path: environment, content: environmentFile(service.environment), mode: 0o600 },
    { path: prepare, content: prepareScript(service, { sharedMounts }), mode: 0o755 },
  ];
}

export async function persist(setting: HostSetting, files: InstalledFiles): Promise<boolean> {
  const { script, conventional } = settingFiles(setting);
  const fileOf = ({ path, line }: SettingFile): ServiceFile => ({
    path,
    content: `${SIGNATURE}\n${line}\n`,
    mode: 0o644,
  });
  const wanted = (conventional ? [script, conventional] : [script]).map(fileOf);
  return (await installDefinition({ files: wanted }, files)).changed;
}
