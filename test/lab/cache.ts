import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdir, open, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { execa } from 'execa';

const systemCache = process.getuid?.() === 0 ? '/var/cache' : join(homedir(), '.cache');
export const cacheRoot = resolve(process.env.NODEBOOT_LAB_CACHE ?? join(systemCache, 'nodeboot-test-hosts'));

/** Built things. Hosts see this folder, read-only, under the same name. */
export const store = join(cacheRoot, 'store');

/**
 * A folder that `build` fills once for all processes. `inputs` is everything that decides its content.
 * The build may use `<folder>.scratch`, which is removed afterwards.
 */
export async function cached(
  name: string,
  inputs: string[],
  build: (out: string) => Promise<unknown>,
): Promise<string> {
  const key = createHash('sha256').update(JSON.stringify(inputs)).digest('hex').slice(0, 10);
  const out = join(store, `${name}-${key}`);
  if (existsSync(`${out}.done`)) return out;

  await withLock(`${out}.lock`, async () => {
    if (existsSync(`${out}.done`)) return;
    console.error(`test hosts: building ${name} (once)`);
    await execa`rm -rf --one-file-system ${out} ${out}.scratch`;
    await mkdir(out, { mode: 0o755 });
    await build(out);
    await execa`rm -rf --one-file-system ${out}.scratch`;
    await writeFile(`${out}.done`, '');
  });
  return out;
}

/** The lock belongs to the open file, so it outlives `flock` and dies with this process. */
export async function withLock<T>(path: string, work: () => Promise<T>): Promise<T> {
  await mkdir(dirname(path), { recursive: true });
  const file = await open(path, 'w');
  try {
    const [status] = await once(spawn('flock', ['3'], { stdio: ['ignore', 'ignore', 'inherit', file.fd] }), 'exit');
    if (status !== 0) throw new Error(`Cannot lock ${path}`);
    return await work();
  } finally {
    await file.close();
  }
}
