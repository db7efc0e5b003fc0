import type { Host } from '../../host/host.ts';
import { listProcesses, readProcess, type ProcessInfo } from '../../host/process-table.ts';
import { waitFor } from '../../host/wait.ts';
import { failed, type Failure } from '../../model/failure.ts';
import { advice } from '../../model/remedy.ts';
import type { ServiceState } from '../../model/service.ts';
import { bootScripts } from './boot-scripts.ts';

const TICKS_PER_SECOND = 100;
/** A process that follows an exit counts as running once it has lasted this long. */
const STEADY_SECONDS = 5;
const GRACE_MS = 10_000;

/** Pids are reused, so the start time is part of a process's identity. */
export type ProcessIdentity = Pick<ProcessInfo, 'pid' | 'startTicks'>;

/** Undefined for a process that has exited, a zombie included. */
export async function identify(host: Host, pid: number | undefined): Promise<ProcessIdentity | undefined> {
  return pid ? readProcess(host.files, pid) : undefined;
}

export async function isAlive(host: Host, process: ProcessIdentity | undefined): Promise<boolean> {
  return process !== undefined && (await identify(host, process.pid))?.startTicks === process.startTicks;
}

export async function livePidIn(host: Host, pidfile: string | undefined): Promise<number | undefined> {
  return pidfile ? (await identify(host, Number(await host.files.tryRead(pidfile))))?.pid : undefined;
}

/** The processes that the launcher or the respawner recorded in a file. */
export async function recordedIn(host: Host, path: string): Promise<ProcessIdentity[]> {
  const lines = ((await host.files.tryRead(path)) ?? '').matchAll(/^(\d+) (\d+)$/gm);
  return [...lines].map(([, pid, ticks]) => ({ pid: Number(pid), startTicks: Number(ticks) }));
}

export async function startedRecently(host: Host, process: ProcessIdentity): Promise<boolean> {
  const age = parseFloat((await host.files.tryRead('/proc/uptime')) ?? '') - process.startTicks / TICKS_PER_SECOND;
  // Far below zero where a container is shown an uptime of its own.
  return age > -1 && age < STEADY_SECONDS;
}

/** A process that ran for long was more likely restarted on purpose than crashed. */
export function followsClosely(earlier: ProcessIdentity, later: ProcessIdentity): boolean {
  const seconds = (later.startTicks - earlier.startTicks) / TICKS_PER_SECOND;
  return seconds >= 0 && seconds < 60;
}

export async function nameOfPid1(host: Host): Promise<string | undefined> {
  return (await host.files.tryRead('/proc/1/comm'))?.trim();
}

/** Root's processes of this name, lowest pid first. Those in containers do not count: many images run runit or s6. */
export async function hostProcessesNamed(host: Host, name: string): Promise<number[]> {
  const { files } = host;
  const mountsOf = (pid: number | 'self'): Promise<string | undefined> =>
    files.readLink(`/proc/${pid}/ns/mnt`).catch(() => undefined);
  const found: number[] = [];
  for (const { pid } of (await listProcesses(files)).filter((process) => process.name === name.slice(0, 15))) {
    const status = (await files.tryRead(`/proc/${pid}/status`)) ?? '';
    if (!/^Uid:\s+0\s/m.test(status) || /^NSpid:\s+\d+[ \t]+\d/m.test(status)) continue;
    const mounts = await mountsOf(pid);
    if (mounts === undefined || mounts === (await mountsOf('self'))) found.push(pid);
  }
  return found;
}

/** A short wait for an init to act. */
export function until(host: Host, what: string, condition: () => Promise<boolean>): Promise<void> {
  const silent = (): void => {};
  const context = { host, progress: silent, report: silent, waiting: silent };
  return waitFor(context, { what, timeoutMs: 30_000, intervalMs: 20, until: condition });
}

/** Waits for a process that was asked to exit, and kills it if it will not. */
export function untilExited(host: Host, name: string, process: ProcessIdentity): Promise<void> {
  const deadline = host.clock.elapsed() + GRACE_MS;
  return until(host, `${name} to exit`, async () => {
    if (!(await isAlive(host, process))) return true;
    if (host.clock.elapsed() > deadline) await host.processes.signal(process.pid, 'SIGKILL');
    return false;
  });
}

/** A program that the init has no definition of may still be running: an entrypoint often starts the runtime. */
export async function unmanagedState(host: Host, name: string): Promise<ServiceState> {
  const [pid] = await hostProcessesNamed(host, name);
  if (pid === undefined) return { status: 'absent', enabled: false };
  const isInBootScript = (await bootScripts(host.files)).includes(name);
  return { status: 'running', enabled: true, pid, ...(!isInBootScript && { unmanaged: true }) };
}

export function unmanaged(name: string, action: string): Failure {
  return failed('service-unmanaged', `nodeboot cannot ${action} ${name}: this host's init has no such service.`, {
    remedies: [advice(`Please ${action} ${name} manually, then run the command again.`)],
  });
}
