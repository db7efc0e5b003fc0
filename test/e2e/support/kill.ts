import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect } from 'vitest';
import { eventually } from '../../lab/eventually.ts';
import type { Host } from '../../lab/host.ts';

/** Starts a command, and kills it once a file holds this text. It reads from outside, which is quick on a busy host. */
export async function killOnceWritten(host: Host, argv: string[], path: string, text: string): Promise<void> {
  const running = host.start(argv);
  let hasEnded = false;
  const result = running.result.finally(() => (hasEnded = true));
  const isWritten = async () => (await readFile(join(host.rootfs, path), 'utf8').catch(() => '')).includes(text);
  await eventually(() => hasEnded || isWritten(), { intervalMs: 20, timeoutMs: 600_000 });
  await running.signal('SIGKILL');
  const { status, output } = await result;
  expect(status, output).toBe(137);
}
