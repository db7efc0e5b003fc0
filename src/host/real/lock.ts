import { spawnSync } from 'node:child_process';
import { closeSync, constants, ftruncateSync, openSync, readFileSync, writeSync } from 'node:fs';
import { failed } from '../../model/failure.ts';
import type { LockResult } from '../host.ts';
import { findProgram } from './processes.ts';

/**
 * Node has no flock(2), so the `flock` program locks a descriptor that it inherits. The lock belongs to the open file:
 * it outlives that program, and the kernel drops it when this process ends, however it ends.
 */
export async function takeLock(path: string): Promise<LockResult> {
  const program = findProgram('flock');
  if (!program) {
    throw failed('command-failed', 'nodeboot needs the `flock` program, which util-linux and BusyBox both provide.');
  }
  const descriptor = openSync(path, constants.O_RDWR | constants.O_CREAT, 0o600);
  const { status, stderr } = spawnSync(program, ['-n', '3'], { stdio: ['ignore', 'ignore', 'pipe', descriptor] });
  if (status === 0) {
    try {
      ftruncateSync(descriptor);
      writeSync(descriptor, `${process.pid}\n`, 0);
    } catch {
      // The lock holds without the number, and a full /run must not stop the commands that name it or clean up.
    }
    return { taken: true };
  }
  closeSync(descriptor);
  if (status !== 1) throw failed('command-failed', `Cannot lock ${path}: ${String(stderr).trim()}`);
  return { taken: false, holder: Number(readFileSync(path, 'utf8')) || undefined };
}
