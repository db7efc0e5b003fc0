import { setMaxListeners } from 'node:events';
import { availableParallelism, hostname } from 'node:os';
import { isSea } from 'node:sea';
import { setTimeout as sleep } from 'node:timers/promises';
import { Files } from './files.ts';
import type { Effect, Host } from './host.ts';
import { realDisk } from './real/disk.ts';
import { takeLock } from './real/lock.ts';
import { realNetwork } from './real/network.ts';
import { realProcesses } from './real/processes.ts';
import { workingDirectory } from './real/working-directory.ts';

export function createRealHost(options: { signal?: AbortSignal; onEffect?: (effect: Effect) => void } = {}): Host {
  const { signal = new AbortController().signal, onEffect = () => {} } = options;
  setMaxListeners(0, signal);
  return {
    files: new Files(realDisk, onEffect),
    processes: realProcesses(signal, onEffect),
    network: realNetwork(signal, onEffect),
    clock: { now: Date.now, elapsed: () => performance.now(), sleep: (ms) => sleep(ms, undefined, { signal }) },
    machine: {
      hostname: hostname(),
      uid: process.getuid?.() ?? -1,
      pid: process.pid,
      self: isSea() ? [process.execPath] : process.argv.slice(0, 2),
      cpus: availableParallelism(),
      architecture: process.arch === 'x64' ? 'amd64' : process.arch,
      workingDirectory: workingDirectory(),
      environment: process.env,
    },
    signal,
    isPreview: false,
    settle: (wait) => wait(),
    lock: takeLock,
  };
}
