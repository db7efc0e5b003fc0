import { once } from 'node:events';
import { accessSync, constants, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { execa } from 'execa';
import { codeOf, failed } from '../../model/failure.ts';
import { commandLine } from '../../model/shell.ts';
import type { Effect } from '../host.ts';
import type { Processes, ProgramOptions, ProgramResult } from '../processes.ts';
import { startTimeout } from './timeout.ts';

// cron, cloud-init and `su` often leave some of these off PATH.
const SYSTEM_PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';

function searchPath(): string {
  return [process.env.PATH, SYSTEM_PATH, '/opt/bin'].filter(Boolean).join(':');
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

export function findProgram(program: string): string | undefined {
  const directories = program.includes('/') ? ['.'] : searchPath().split(':').filter(Boolean);
  return directories.map((directory) => resolve(directory, program)).find(isProgram);
}

/** A daemon that a program leaves behind may hold its output open forever. */
const OUTPUT_GRACE_MS = 200;

export async function runProgram(argv: string[], options: ProgramOptions, signal: AbortSignal): Promise<ProgramResult> {
  const [program = '', ...rest] = argv;
  signal.throwIfAborted();
  const path = findProgram(program);
  if (!path) return { status: 127, stdout: '', stderr: `${program}: not found` };
  const child = execa(path, rest, {
    ...(options.input === undefined ? { stdin: 'ignore' } : { input: options.input }),
    env: { PATH: searchPath(), LC_ALL: 'C', ...options.environment },
    // In a session of its own, the terminal's signals do not reach it: nodeboot decides what they mean.
    detached: true,
    cancelSignal: signal,
    forceKillAfterDelay: 500,
    reject: false,
  });
  for (const stream of options.onLine ? (['stdout', 'stderr'] as const) : [])
    createInterface(child[stream]).on('line', (line) => options.onLine?.(line, stream));
  const closeOutput = (): void => [child.stdout, child.stderr].forEach((stream) => stream.destroy());
  child.once('exit', () => setTimeout(() => setImmediate(closeOutput), OUTPUT_GRACE_MS).unref());
  let timedOut = false;
  const { timeoutMs = 30_000 } = options;
  const timeout = timeoutMs > 0 ? startTimeout(timeoutMs, () => (timedOut = child.kill())) : undefined;
  const { exitCode, stdout, stderr, originalMessage } = await child;
  timeout?.cancel();
  signal.throwIfAborted();
  return { status: timedOut ? 124 : (exitCode ?? 128), stdout, stderr: stderr || (originalMessage ?? '') };
}

export function realProcesses(signal: AbortSignal, onEffect: (effect: Effect) => void): Processes {
  const announce = (summary: string): void => onEffect({ kind: 'command', summary });
  return {
    find: async (program) => findProgram(program),

    query: (argv, options) => {
      announce(`run ${commandLine(argv)}`);
      return runProgram(argv, options ?? {}, signal);
    },

    async change(argv, options) {
      const source = commandLine(argv);
      announce(`run ${source}`);
      const result = await runProgram(argv, options ?? {}, signal);
      if (result.status === 0 || options?.mayFail) return result;
      const lines = `${result.stdout}\n${result.stderr}`.split('\n').filter(Boolean).slice(-10);
      const how = result.status === 124 ? 'timed out' : `failed with exit status ${result.status}`;
      throw failed('command-failed', `\`${source}\` ${how}.`, { evidence: [{ source, lines }] });
    },

    async startDetached(argv) {
      const [program = '', ...rest] = argv;
      announce(`start ${commandLine(argv)}`);
      const path = findProgram(program);
      if (!path) throw failed('command-failed', `Cannot start ${program}: command not found.`);
      const clean = { cwd: '/', extendEnv: false, env: { PATH: SYSTEM_PATH } };
      const child = execa(path, rest, { ...clean, detached: true, stdio: 'ignore', reject: false });
      child.unref();
      await once(child, 'spawn');
    },

    async signal(pid, name) {
      announce(`send ${name} to process ${pid}`);
      try {
        process.kill(pid, name);
      } catch (error) {
        if (codeOf(error) !== 'ESRCH') throw error;
      }
    },
  };
}
