import { join } from 'node:path';
import { PROGRAMS_DIR } from '../model/paths.ts';
import { maskSecrets } from '../model/secrets.ts';
import { commandLine } from '../model/shell.ts';
import type { Disk } from './disk.ts';
import { Files } from './files.ts';
import type { Effect, Host } from './host.ts';
import { fileChanges, type FileChange } from './preview/file-changes.ts';
import { OverlayDisk } from './preview/overlay-disk.ts';

export interface Preview {
  files: FileChange[];
  /** Commands and requests, in order. */
  actions: Effect[];
  /** Paths that this user may not read. */
  unknown: string[];
}

export interface PreviewHost extends Host {
  /** What would have been done so far. */
  preview(isShown?: (path: string) => boolean): Promise<Preview>;
}

/** Passes reads through, keeps writes in memory, records every other change, and skips waits. */
export function createPreviewHost(real: Host, disk: Disk): PreviewHost {
  const overlay = new OverlayDisk(disk);
  const actions: Effect[] = [];
  const record = (kind: Effect['kind'], summary: string): void => void actions.push({ kind, summary });
  return {
    ...real,
    files: new Files(overlay),
    processes: {
      ...real.processes,
      find: async (program) =>
        (await real.processes.find(program)) ??
        [join(PROGRAMS_DIR, program)].find((path) => overlay.entries.get(path)?.type === 'file'),
      change: async (argv) => {
        record('command', `run ${commandLine(maskSecrets(argv))}`);
        if (argv[0] === 'umount') overlay.unmounted.add(argv.at(-1) ?? '');
        return { status: 0, stdout: '', stderr: '' };
      },
      startDetached: async (argv) => record('command', `start ${commandLine(maskSecrets(argv))}`),
      signal: async (pid, signal) => record('command', `send ${signal} to process ${pid}`),
    },
    network: {
      ...real.network,
      request: async (request) => {
        if ((request.method ?? 'GET') === 'GET' || 'readOnly' in request) return real.network.request(request);
        if (!request.effect) throw new Error(`${request.method} ${request.url} does not say what it changes`);
        record('request', request.effect.summary);
        return { status: 200, headers: {}, body: request.effect.answer };
      },
      grpc: async (call) => {
        if ('readOnly' in call) return real.network.grpc(call);
        record('request', call.effect);
        return { code: 0, details: '', message: new Uint8Array() };
      },
    },
    isPreview: true,
    settle: async () => {},
    lock: async () => ({ taken: true }),
    preview: async (isShown) => ({
      files: await fileChanges(overlay, disk, isShown),
      actions,
      unknown: [...overlay.unreadable],
    }),
  };
}
