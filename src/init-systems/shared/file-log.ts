import { servicePaths } from '../../../templates/services/paths.ts';
import type { Host } from '../../host/host.ts';
import type { Evidence } from '../../model/finding.ts';
import type { InitSystem, LogMark } from '../contract.ts';

/** For each file: its size, and when it was last rotated. */
type Positions = Record<string, { size: number; rotatedMs: number } | undefined>;

export type LogQuery = Parameters<InitSystem['readLog']>[1];

interface FileLogs extends Pick<InitSystem, 'markLog' | 'readLog'> {
  pathOf(this: void, name: string): string;
  locate(this: void, name: string): Promise<string | undefined>;
}

/** Services' logs on hosts where they are plain files, wherever a distribution puts them. */
export function fileLogs({ files }: Host, pidOf: (name: string) => Promise<number | undefined>): FileLogs {
  const found = new Map<string, string>();
  const tail = (path: string, from = 0): Promise<string[]> => files.tail(path, { from }).catch(() => []);

  /** Where the log was last found, or else where nodeboot would keep it. */
  function pathOf(name: string): string {
    return found.get(name) ?? servicePaths(name).log;
  }

  /** Looks in the usual places only, which is quick. */
  async function locate(name: string): Promise<string | undefined> {
    const { launcher, log } = servicePaths(name);
    const usual = [`${name}/${name}.log`, `${name}.log`, `${name}/current`, `runit/${name}/current`];
    const paths = usual.map((path) => `/var/log/${path}`);
    const path = (await modified(launcher)) ? log : await newest(paths);
    if (path !== undefined) found.set(name, path);
    return path;
  }

  async function markLog(name: string): Promise<LogMark> {
    const positions: Positions = {};
    // The log moves if nodeboot installs the service later.
    for (const path of new Set([await find(name), servicePaths(name).log])) {
      const size = (await files.stat(path).catch(() => undefined))?.size ?? 0;
      positions[path] = { size, rotatedMs: await modified(`${path}.1`) };
    }
    return JSON.stringify(positions);
  }

  async function readLog(name: string, { since, maxLines }: LogQuery): Promise<Evidence> {
    const path = await find(name);
    const end = since === undefined ? undefined : (JSON.parse(since) as Positions)[path];
    const rotated = (await modified(`${path}.1`)) !== (end?.rotatedMs ?? 0);
    const lines = await tail(path, rotated ? 0 : end?.size);
    // What came just before a rotation is in the older file, though not at the marked offset.
    const older = rotated && end === undefined && lines.length < maxLines ? await tail(`${path}.1`) : [];
    return { source: path, lines: [...older, ...lines].slice(-maxLines) };
  }

  async function find(name: string): Promise<string> {
    const path = (await locate(name)) ?? found.get(name) ?? (await stderrOf(name));
    if (path !== undefined) found.set(name, path);
    return pathOf(name);
  }

  async function stderrOf(name: string): Promise<string | undefined> {
    const pid = await pidOf(name);
    if (pid === undefined) return undefined;
    const target = await files.readLink(`/proc/${pid}/fd/2`).catch(() => undefined);
    return target?.startsWith('/') && (await modified(target)) ? target : undefined;
  }

  async function newest(paths: string[]): Promise<string | undefined> {
    const times = await Promise.all(paths.map(modified));
    return Math.max(...times) > 0 ? paths[times.indexOf(Math.max(...times))] : undefined;
  }

  /** 0 for anything but a plain file. */
  async function modified(path: string): Promise<number> {
    const info = await files.stat(path).catch(() => undefined);
    return info?.type === 'file' ? Math.max(info.modifiedMs, 1) : 0;
  }

  return { pathOf, locate, markLog, readLog };
}
