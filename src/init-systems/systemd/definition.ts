import { basename } from 'node:path';
import { servicePaths } from '../../../templates/services/paths.ts';
import { systemdDropIn, systemdOverride, systemdUnit } from '../../../templates/services/systemd.ts';
import type { Host } from '../../host/host.ts';
import { argumentValue, parseArguments } from '../../model/arguments.ts';
import { failed, type Failure } from '../../model/failure.ts';
import { command } from '../../model/remedy.ts';
import type { ServiceSpec } from '../../model/service.ts';
import type { InstalledFiles } from '../../pipeline/installed-files.ts';
import type { ArgumentSource, Installation, Objection, OwnDefinition } from '../contract.ts';
import { argumentsIn, loadEnvironmentFiles, splitWords, type Variables } from '../shared/arguments.ts';
import {
  commonFiles,
  installDefinition,
  isOurs,
  objectionTo,
  replacedFinding,
  uninstall,
} from '../shared/definitions.ts';
import { errorOutputOf, readUnit, settingsOf, type Unit, type UnitFile } from './unit-files.ts';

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

function programOf(commandLine: string): string | undefined {
  return /^[-@:+!]*(\/[^\s"'%\\]+)(\s|$)/.exec(commandLine)?.[1];
}

/** Names the first of kubeadm's files that the unit does not read. */
function unreadFile(unitFiles: UnitFile[], service: ServiceSpec): string | undefined {
  const valuesOf = (key: string): string[] => settingsOf(unitFiles, key).map(({ value }) => value);
  const line = valuesOf('ExecStart').at(-1) ?? '';
  const uses = (variable: string): boolean => new RegExp(`\\$\\{?${variable}\\b`).test(line);
  const used = valuesOf('Environment').filter((value) =>
    [...value.matchAll(/(\w+)=/g)].some(([, name = '']) => uses(name)),
  );
  // An environment file whose variables are not used counts as unread.
  const read = service.argumentVariables.slice(0, 1).every(uses) ? valuesOf('EnvironmentFile') : [];
  return objectionTo([line, ...used, ...read].join('\n'), service);
}

async function objection(host: Host, unitFiles: UnitFile[], service: ServiceSpec): Promise<Objection | undefined> {
  const { path = unitFiles[0]?.path ?? '', value: line = '' } = settingsOf(unitFiles, 'ExecStart').at(-1) ?? {};
  const reason = unreadFile(unitFiles, service);
  if (reason !== undefined) return { path, reason };
  const program = programOf(line);
  if (program && !(await host.files.exists(program))) return { path, reason: `runs ${program}, which does not exist` };
  const output = errorOutputOf(unitFiles);
  return output?.value === 'null' ? { path: output.path, reason: 'discards the log' } : undefined;
}

async function variablesOf(host: Host, service: ServiceSpec, unitFiles: UnitFile[]): Promise<Variables> {
  const variables: Variables = new Map();
  for (const { path, value } of settingsOf(unitFiles, 'Environment')) {
    for (const word of splitWords(value)) {
      variables.set(word.replace(/=.*/s, ''), { path, value: word.replace(/^[^=]*=/, '') });
    }
  }
  const paths = settingsOf(unitFiles, 'EnvironmentFile').map(({ value }) => value.replace(/^-/, ''));
  await loadEnvironmentFiles(host.files, service, variables, { paths, reader: 'systemd' });
  return variables;
}

/** nodeboot's variables would override the user's. So would HTTPS_PROXY their https_proxy, since Go reads it first. */
async function withoutUserVariables(host: Host, service: ServiceSpec, unitFiles: UnitFile[]): Promise<ServiceSpec> {
  const taken = [...(await variablesOf(host, service, unitFiles)).keys()].map((name) => name.toUpperCase());
  const rest = Object.entries(service.environment).filter(([name]) => !taken.includes(name.toUpperCase()));
  return { ...service, environment: Object.fromEntries(rest) };
}

interface UnitPlan {
  own?: OwnDefinition;
  /** Set unless the existing unit is kept. */
  newUnit?: UnitFile;
  unusable?: Objection;
  /** What still has to be overridden. */
  remaining?: Objection;
  /** The files that will apply, apart from nodeboot's general drop-in. */
  unitFiles: UnitFile[];
}

/** One that would lose something if it were replaced, or that joins a cluster in its own way. */
async function ownDefinition(
  host: Host,
  service: ServiceSpec,
  unitFiles: UnitFile[],
): Promise<OwnDefinition | undefined> {
  const { path = '', value = '' } = settingsOf(unitFiles, 'ExecStart').at(-1) ?? {};
  const sources = await argumentsFrom(host, service, unitFiles);
  const program = programOf(value);
  const words = sources.flatMap((one) => (service.environmentFiles.includes(one.path) ? [] : one.words));
  const isWrapper = program !== undefined && !basename(program).startsWith(basename(service.program));
  const isCustom = path.startsWith('/etc/') && (isWrapper || words.some((word) => !service.arguments.includes(word)));
  const kubeconfig = argumentValue(parseArguments(words), 'kubeconfig');
  const joins =
    service.arguments.includes(`--kubeconfig=${kubeconfig}`) && unreadFile(unitFiles, service) !== undefined;
  return isCustom || joins ? { path, program, isWrapper } : undefined;
}

/** Keeps a unit that is usable or the operator's own, replaces any other, and overrides a drop-in that conflicts. */
async function planUnit(host: Host, service: ServiceSpec, { main, dropIns: all }: Unit): Promise<UnitPlan> {
  const paths = unitPaths(service.name);
  const dropIns = all.filter(({ content }) => !isOurs(content));
  const existing = main && !isOurs(main.content) ? main : undefined;
  const unusable = existing && (await objection(host, [existing, ...dropIns], service));
  const present = [main ?? { path: paths.unit, content: systemdUnit(service) }, ...dropIns];
  // One that an earlier release has overridden stays so, since the node now runs on kubeadm's files.
  const isOverridden = all.some(({ path }) => path === paths.override);
  if (!isOverridden && (await objection(host, present, service))) {
    const own = await ownDefinition(host, service, present);
    if (own)
      return {
        own,
        newUnit: existing ? undefined : { path: paths.unit, content: systemdUnit(service) },
        unitFiles: present,
      };
  }
  const keep = existing && unusable?.path !== existing.path;
  const unit = keep ? existing : { path: paths.unit, content: systemdUnit(service) };
  const remaining = await objection(host, [unit, ...dropIns], service);
  const override = remaining ? [{ path: paths.override, content: systemdOverride(service) }] : [];
  return { newUnit: keep ? undefined : unit, unusable, remaining, unitFiles: [unit, ...dropIns, ...override] };
}

export async function unitArguments(
  host: Host,
  service: ServiceSpec,
  when: 'now' | 'installed',
): Promise<ArgumentSource[]> {
  const unit = await readUnit(host, service.name);
  const unitFiles =
    when === 'now' && unit.main ? [unit.main, ...unit.dropIns] : (await planUnit(host, service, unit)).unitFiles;
  return argumentsFrom(host, service, unitFiles);
}

export async function ownUnit(host: Host, service: ServiceSpec): Promise<OwnDefinition | undefined> {
  return (await planUnit(host, service, await readUnit(host, service.name))).own;
}

async function argumentsFrom(host: Host, service: ServiceSpec, unitFiles: UnitFile[]): Promise<ArgumentSource[]> {
  const variables = await variablesOf(host, service, unitFiles);
  const { path = '', value = '' } = settingsOf(unitFiles, 'ExecStart').at(-1) ?? {};
  const { hostname } = host.machine;
  const expand = (word: string): string =>
    word
      .replaceAll('%H', hostname)
      .replaceAll('%l', hostname.replace(/\..*/, ''))
      .replace(/\$\{(\w+)\}/g, (_all, name: string) => variables.get(name)?.value ?? '');
  const sources: ArgumentSource[] = [];
  for (const word of splitWords(value).slice(1)) {
    if (/^\$\w+$/.test(word)) sources.push(...argumentsIn(variables, word.slice(1)));
    else if (sources.at(-1)?.path === path) sources.at(-1)?.words.push(expand(word));
    else sources.push({ path, words: [expand(word)] });
  }
  return sources;
}

export function masked(name: string): Failure {
  return failed('service-masked', `The ${name} service is masked, so systemd will not start it.`, {
    remedies: [command('Unmask it.', 'systemctl', 'unmask', name)],
  });
}

export async function install(host: Host, service: ServiceSpec, files: InstalledFiles): Promise<Installation> {
  const paths = unitPaths(service.name);
  const present = await readUnit(host, service.name);
  if (present.masked) throw masked(service.name);
  const { newUnit, unusable, remaining, unitFiles } = await planUnit(host, service, present);
  const common = await commonFiles(host, await withoutUserVariables(host, service, unitFiles));
  const dropIn = { path: paths.dropIn, content: systemdDropIn(service), mode: 0o644 };
  const installation = await installDefinition({ files: [...common, dropIn] }, files);
  const write = async (path: string, content: string, why: Objection | undefined): Promise<void> => {
    const { changed, copy } = await files.install(path, content, 0o644);
    installation.changed ||= changed;
    if (changed && why) installation.findings.push(replacedFinding(why, copy));
  };
  if (newUnit) await write(newUnit.path, newUnit.content, unusable);
  if (remaining) await write(paths.override, systemdOverride(service), remaining);
  else if (await uninstall(host, [paths.override], files)) installation.changed = true;
  // Starting it would do this too, but here it overlaps with the caller's other work.
  if (installation.changed && present.main)
    await host.processes.change(['systemctl', 'daemon-reload'], { mayFail: true });
  return installation;
}
