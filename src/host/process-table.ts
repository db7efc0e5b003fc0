import type { Files } from './files.ts';

export interface ProcessInfo {
  pid: number;
  /** The kernel's name for it, cut to 15 characters. */
  name: string;
  /** Clock ticks from boot to its start. With the pid it identifies a process even if the pid is reused. */
  startTicks: number;
}

/** Undefined for a process that is gone, or is a zombie. */
export async function readProcess(files: Files, pid: number): Promise<ProcessInfo | undefined> {
  const [, name, rest] = /^\d+ \((.*)\) (.*)/s.exec((await files.tryRead(`/proc/${pid}/stat`)) ?? '') ?? [];
  const fields = rest?.split(' ') ?? [];
  if (name === undefined || fields[0] === 'Z') return undefined;
  return { pid, name, startTicks: Number(fields[19]) };
}

/** Linux reports 100 ticks a second to programs, whatever its own rate. */
export async function startTimeOf(files: Files, pid: number): Promise<number | undefined> {
  const [process, stat] = await Promise.all([readProcess(files, pid), files.tryRead('/proc/stat')]);
  const bootSeconds = /^btime (\d+)/m.exec(stat ?? '')?.[1];
  return process && bootSeconds ? Number(bootSeconds) * 1000 + process.startTicks * 10 : undefined;
}

export async function listProcesses(files: Files): Promise<ProcessInfo[]> {
  const names = await files.list('/proc').catch(() => []);
  const pids = names.filter((name) => /^\d+$/.test(name)).map(Number);
  const processes = await Promise.all(pids.map((pid) => readProcess(files, pid)));
  return processes.filter((found) => found !== undefined).toSorted((one, other) => one.pid - other.pid);
}

export async function argumentsOf(files: Files, pid: number): Promise<string[]> {
  const text = await files.tryRead(`/proc/${pid}/cmdline`);
  return text ? text.replace(/\0$/, '').split('\0') : [];
}

/** Undefined where it cannot be read. */
export async function environmentOf(files: Files, pid: number): Promise<Record<string, string> | undefined> {
  const entries = (await files.tryRead(`/proc/${pid}/environ`))?.split('\0').filter((entry) => entry.includes('='));
  const split = (entry: string): [string, string] => [entry.replace(/=.*/s, ''), entry.replace(/^[^=]*=/, '')];
  return entries && Object.fromEntries(entries.map(split));
}
