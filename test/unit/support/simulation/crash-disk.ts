import { basename, dirname, join } from 'node:path';
import { OverlayDisk, type Entry } from '../../../../src/host/preview/overlay-disk.ts';

const CHANGES = [
  'create',
  'makeDirectory',
  'symlink',
  'rename',
  'chmod',
  'chown',
  'unlink',
  'removeDirectory',
  'sync',
] as const;

/** A disk that knows what has been synced: a file's content by its own sync, and a name by its directory's. */
export class CrashDisk extends OverlayDisk {
  beforeChange = (_what: string) => {};
  #syncedNames = new Map<string, Map<string, Entry>>();
  #unsyncedContent = new Set<Buffer>();

  /** All that it starts with is durable. */
  constructor(entries: Iterable<[string, Entry]>) {
    super();
    for (const [path, entry] of entries) this.entries.set(path, entry);
    for (const [path, { type }] of this.entries)
      if (type === 'directory') this.#syncedNames.set(path, this.#namesIn(path));
    for (const call of CHANGES) {
      const perform = this[call].bind(this) as (...rest: unknown[]) => Promise<void>;
      this[call] = async (path: string, ...rest: unknown[]) => {
        this.beforeChange(`${call} ${path}`);
        await perform(path, ...rest);
        const entry = this.entries.get(path);
        if (call === 'create' && entry?.type === 'file') this.#unsyncedContent.add(entry.content);
        if (call === 'sync' && entry?.type === 'file') this.#unsyncedContent.delete(entry.content);
        if (call === 'sync' && entry?.type === 'directory') this.#syncedNames.set(path, this.#namesIn(path));
      };
    }
  }

  override space = async () => ({ totalBytes: 1e11, freeBytes: 5e10, totalInodes: 1000, freeInodes: 900 });

  /** A directory that another program made, and synced. */
  appear(path: string) {
    if (this.entries.get(path)?.type === 'directory') return;
    this.appear(dirname(path));
    const entry: Entry = { type: 'directory', mode: 0o700 };
    this.entries.set(path, entry);
    this.#syncedNames.set(dirname(path), new Map(this.#syncedNames.get(dirname(path))).set(basename(path), entry));
  }

  /** What is there after a power cut. `reachedDisk` decides the fate of each change that was not synced. */
  afterPowerCut(reachedDisk: () => boolean): Map<string, Entry> {
    const survivors = new Map<string, Entry>([['/', this.entries.get('/')!]]);
    const visit = (directory: string) => {
      // A rename is one step on the disk too, so a directory's names share their fate.
      for (const [name, entry] of reachedDisk() ? this.#namesIn(directory) : (this.#syncedNames.get(directory) ?? [])) {
        const isTorn = entry.type === 'file' && this.#unsyncedContent.has(entry.content) && !reachedDisk();
        survivors.set(join(directory, name), isTorn ? { ...entry, content: Buffer.alloc(0) } : entry);
        if (entry.type === 'directory') visit(join(directory, name));
      }
    };
    visit('/');
    return survivors;
  }

  #namesIn(directory: string) {
    const names = new Map<string, Entry>();
    for (const [path, entry] of this.entries)
      if (path.startsWith(directory) && path !== '/' && entry.type !== 'removed' && dirname(path) === directory)
        names.set(basename(path), entry);
    return names;
  }
}
