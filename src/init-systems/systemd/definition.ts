import { servicePaths } from '../../../templates/services/paths.ts';
import { systemdDropIn, systemdOverride, systemdUnit } from '../../../templates/services/systemd.ts';
import type { Host } from '../../host/host.ts';
import { failed } from '../../model/failure.ts';
import { command } from '../../model/remedy.ts';
import type { ServiceSpec } from '../../model/service.ts';
import type { InstalledFiles } from '../../pipeline/installed-files.ts';
import type { Installation, Objection } from '../contract.ts';
import {
  commonFiles,
  installDefinition,
  isOurs,
  objectionTo,
  replacedFinding,
  uninstall,
} from '../shared/definitions.ts';
import { errorOutputOf, readUnit, settingsOf, type UnitFile } from './unit-files.ts';

export function unitPaths(name: string): Record<'unit' | 'dropIns' | 'dropIn' | 'override' | 'bootLink', string> {
  const unit = `/etc/systemd/system/${name}.service`;
  return {
    unit,
    dropIns: `${unit}.d`,
    dropIn: `${unit}.d/05-nodeboot.conf`,
    override: `${unit}.d/zz-nodeboot.conf`,
    bootLink: `/etc/systemd/system/multi-user.target.wants/${name}.service`,
  };
}

export function installedPaths(name: string): string[] {
  const { unit, dropIn, override } = unitPaths(name);
  const { environment, prepare } = servicePaths(name);
  return [override, unit, dropIn, environment, prepare];
}

async function objection(host: Host, unitFiles: UnitFile[], service: ServiceSpec): Promise<Objection | undefined> {
  const valuesOf = (key: string): string[] => settingsOf(unitFiles, key).map(({ value }) => value);
  const start = settingsOf(unitFiles, 'ExecStart').at(-1);
  const path = start?.path ?? unitFiles[0]?.path ?? '';
  const line = start?.value ?? '';
  const uses = (variable: string): boolean => new RegExp(`\\$\\{?${variable}\\b`).test(line);
  const used = valuesOf('Environment').filter((value) =>
    [...value.matchAll(/(\w+)=/g)].some(([, name = '']) => uses(name)),
  );
  // An environment file whose variables are not used counts as unread.
  const read = service.argumentVariables.slice(0, 1).every(uses) ? valuesOf('EnvironmentFile') : [];
  const reason = objectionTo([line, ...used, ...read].join('\n'), service);
  if (reason !== undefined) return { path, reason };
  const program = /^[-@:+!]*(\/[^\s"'%\\]+)(\s|$)/.exec(line)?.[1];
  if (program && !(await host.files.exists(program))) return { path, reason: `runs ${program}, which does not exist` };
  const output = errorOutputOf(unitFiles);
  return output?.value === 'null' ? { path: output.path, reason: 'discards the log' } : undefined;
}

/** A file's variables would override those that a user set with `Environment=`, or in a file that is read earlier. */
async function withoutUserVariables(host: Host, service: ServiceSpec, unitFiles: UnitFile[]): Promise<ServiceSpec> {
  const texts = await Promise.all(service.environmentFiles.map((path) => host.files.tryRead(path)));
  const existing = [...settingsOf(unitFiles, 'Environment').map(({ value }) => value), ...texts].join('\n');
  const isSetByUser = (name: string): boolean => new RegExp(`^(?!\\s*#)(.*[\\s"'])?${name}=`, 'm').test(existing);
  const rest = Object.entries(service.environment).filter(([name]) => !isSetByUser(name));
  return { ...service, environment: Object.fromEntries(rest) };
}

/** Keeps a usable unit, replaces an unusable one, and overrides a drop-in that conflicts. */
export async function install(host: Host, service: ServiceSpec, files: InstalledFiles): Promise<Installation> {
  const paths = unitPaths(service.name);
  const { main, masked, dropIns: allDropIns } = await readUnit(host, service.name);
  if (masked) {
    throw failed('service-masked', `The ${service.name} service is masked, so systemd will not start it.`, {
      remedies: [command('Unmask it.', 'systemctl', 'unmask', service.name)],
    });
  }
  const dropIns = allDropIns.filter(({ content }) => !isOurs(content));
  const existing = main && !isOurs(main.content) ? main : undefined;
  const unusable = existing && (await objection(host, [existing, ...dropIns], service));
  const keep = existing && unusable?.path !== existing.path;
  const unit = keep ? existing : { path: paths.unit, content: systemdUnit(service) };
  const remaining = await objection(host, [unit, ...dropIns], service);

  const common = await commonFiles(host, await withoutUserVariables(host, service, [unit, ...dropIns]));
  const dropIn = { path: paths.dropIn, content: systemdDropIn(service), mode: 0o644 };
  const installation = await installDefinition({ files: [...common, dropIn] }, files);
  const write = async (path: string, content: string, why: Objection | undefined): Promise<void> => {
    const { changed, copy } = await files.install(path, content, 0o644);
    installation.changed ||= changed;
    if (changed && why) installation.findings.push(replacedFinding(why, copy));
  };
  if (!keep) await write(unit.path, unit.content, unusable);
  if (remaining) await write(paths.override, systemdOverride(service), remaining);
  else if (await uninstall(host, [paths.override], files)) installation.changed = true;
  return installation;
}
