import type { Host } from '../../host/host.ts';

/** In order of precedence. */
const UNIT_DIRS = ['/etc', '/run', '/usr/local/lib', '/usr/lib', '/lib'].map((root) => `${root}/systemd/system`);

export interface UnitFile {
  path: string;
  content: string;
}

export interface Unit {
  main?: UnitFile;
  masked: boolean;
  /** In the order in which they apply. */
  dropIns: UnitFile[];
}

/** From the disk and not from systemd, which cannot see a preview's files and would need a reload. */
export async function readUnit(host: Host, name: string): Promise<Unit> {
  const { files } = host;
  const unit: Unit = { masked: false, dropIns: [] };
  const dropIns = new Map<string, UnitFile>();
  for (const path of UNIT_DIRS.map((directory) => `${directory}/${name}.service`)) {
    if (!unit.main && !unit.masked) {
      const content = (await files.readLink(path)) === '/dev/null' ? '' : await files.tryRead(path);
      if (content === '') unit.masked = true;
      else if (content !== undefined) unit.main = { path, content };
    }
    for (const entry of await files.list(`${path}.d`).catch(() => [])) {
      if (!entry.endsWith('.conf') || dropIns.has(entry)) continue;
      dropIns.set(entry, { path: `${path}.d/${entry}`, content: (await files.tryRead(`${path}.d/${entry}`)) ?? '' });
    }
  }
  unit.dropIns = [...dropIns.keys()].toSorted().flatMap((entry) => dropIns.get(entry) ?? []);
  return unit;
}

interface Setting {
  value: string;
  path: string;
}

/** The values that a key has been given since an empty one last cleared it. */
export function settingsOf(unitFiles: UnitFile[], key: string): Setting[] {
  const assignments = unitFiles.flatMap(({ path, content }) => {
    const text = content.replace(/^\s*[#;].*\n/gm, '').replaceAll('\\\n', ' ');
    const lines = text.matchAll(new RegExp(`^[ \\t]*${key}[ \\t]*=(.*)$`, 'gm'));
    return [...lines].map(([, value = '']) => ({ value: value.trim(), path }));
  });
  return assignments.slice(assignments.findLastIndex(({ value }) => value === '') + 1);
}

/** Where the service's standard error goes, if any file says. */
export function errorOutputOf(unitFiles: UnitFile[]): Setting | undefined {
  const error = settingsOf(unitFiles, 'StandardError').at(-1);
  return error && error.value !== 'inherit' ? error : settingsOf(unitFiles, 'StandardOutput').at(-1);
}
