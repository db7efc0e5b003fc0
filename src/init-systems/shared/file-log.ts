import { servicePaths } from '../../../templates/services/paths.ts';
import type { Host } from '../../host/host.ts';
import type { Evidence } from '../../model/finding.ts';
import type { LogMark } from '../contract.ts';

/** For each file: its size, and when it was last rotated. */
type Positions = Record<string, { size: number; rotatedMs: number } | undefined>;

/** Services' logs on hosts where they are plain files, wherever a distribution puts them. */
export class FileLogs {
  readonly #host: Host;
  readonly #pidOf: (name: string) => Promise<number | undefined>;
  readonly #found = new Map<string, string>();

  constructor(host: Host, pidOf: (name: string) => Promise<number | undefined>) {
    this.#host = host;
    this.#pidOf = pidOf;
  }

  /** Where the log was last found, or else where nodeboot would keep it. */
  pathOf(name: string): string {
    return this.#found.get(name) ?? servicePaths(name).log;
  }

  /** Looks in the usual places only, which is quick. */
  async locate(name: string): Promise<string | undefined> {
    const { launcher, log } = servicePaths(name);
    const path = (await this.#modified(launcher)) ? log : await this.#newest(usualPlaces(name));
    if (path !== undefined) this.#found.set(name, path);
    return path;
  }

  async mark(name: string): Promise<LogMark> {
    const positions: Positions = {};
    // The log moves if nodeboot installs the service after this.
    for (const path of new Set([await this.#find(name), servicePaths(name).log])) {
      const size = (await this.#host.files.stat(path).catch(() => undefined))?.size ?? 0;
      positions[path] = { size, rotatedMs: await this.#modified(`${path}.1`) };
    }
    return JSON.stringify(positions);
  }

  async read(name: string, { since, maxLines }: { since?: LogMark; maxLines: number }): Promise<Evidence> {
    const path = await this.#find(name);
    const end = since === undefined ? undefined : (JSON.parse(since) as Positions)[path];
    const rotated = (await this.#modified(`${path}.1`)) !== (end?.rotatedMs ?? 0);
    const lines = await this.#tail(path, rotated ? 0 : end?.size);
    // What came just before a rotation is in the older file, though not at the marked offset.
    const older = rotated && end === undefined && lines.length < maxLines ? await this.#tail(`${path}.1`) : [];
    return { source: path, lines: [...older, ...lines].slice(-maxLines) };
  }

  async #find(name: string): Promise<string> {
    const path = (await this.locate(name)) ?? this.#found.get(name) ?? (await this.#stderrOf(name));
    if (path !== undefined) this.#found.set(name, path);
    return this.pathOf(name);
  }

  async #stderrOf(name: string): Promise<string | undefined> {
    const pid = await this.#pidOf(name);
    if (pid === undefined) return undefined;
    const target = await this.#host.files.readLink(`/proc/${pid}/fd/2`).catch(() => undefined);
    return target?.startsWith('/') && (await this.#modified(target)) ? target : undefined;
  }

  async #newest(paths: string[]): Promise<string | undefined> {
    const times = await Promise.all(paths.map((path) => this.#modified(path)));
    const newest = Math.max(...times);
    return newest > 0 ? paths[times.indexOf(newest)] : undefined;
  }

  /** 0 for anything but a plain file. */
  async #modified(path: string): Promise<number> {
    const info = await this.#host.files.stat(path).catch(() => undefined);
    return info?.type === 'file' ? Math.max(info.modifiedMs, 1) : 0;
  }

  #tail(path: string, from = 0): Promise<string[]> {
    return this.#host.files.tail(path, { from }).catch(() => []);
  }
}

function usualPlaces(name: string): string[] {
  return [`${name}/${name}.log`, `${name}.log`, `${name}/current`, `runit/${name}/current`].map(
    (path) => `/var/log/${path}`,
  );
}
