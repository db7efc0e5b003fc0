import type { Host } from '../host/host.ts';
import { argumentsOf, environmentOf, listProcesses } from '../host/process-table.ts';
import { CONTAINERD_CONFIG } from '../model/paths.ts';
import { tryParseToml } from '../model/toml.ts';
import { queryRuntime, type CriClient, type RuntimeAnswer } from './client.ts';
import { UNIMPLEMENTED } from './error.ts';
import { withDumpedSettings } from './settings.ts';
import type { RuntimeSettings } from './types.ts';

interface RuntimeProcess {
  pid: number;
  argv: string[];
  /** Undefined where it cannot be read. */
  environment?: Record<string, string>;
}

/** The name of the runtime's service. It is derived from the socket, so it is known while the runtime is down. */
export function runtimeName(socket: string): string {
  if (/cri-?o/.test(socket)) return 'crio';
  return /cri-docker/.test(socket) ? 'cri-docker' : 'containerd';
}

export function runtimeProgram(socket: string): string {
  return runtimeName(socket).replace('cri-docker', 'cri-dockerd');
}

/** The runtime's own process. A host also sees the runtimes inside its containers, but those started later. */
export async function findRuntimeProcess({ files }: Host, socket: string): Promise<RuntimeProcess | undefined> {
  const [oldest] = (await listProcesses(files))
    .filter(({ name }) => name === runtimeProgram(socket))
    .toSorted((one, other) => one.startTicks - other.startTicks);
  if (!oldest) return undefined;
  const { pid } = oldest;
  const [argv, environment] = await Promise.all([argumentsOf(files, pid), environmentOf(files, pid)]);
  return { pid, argv, environment };
}

/** Scripts often start the runtime just before nodeboot, and it needs a moment to respond. */
const STARTUP_GRACE_MS = 5000;

export interface RuntimeFacts extends RuntimeAnswer {
  process?: RuntimeProcess;
}

/** containerd 2 leaves its image settings out of its status, so its program is asked for them. */
export async function completeSettings(
  host: Host,
  settings: RuntimeSettings,
  process?: RuntimeProcess,
): Promise<RuntimeSettings> {
  if (!process || settings.root === undefined || settings.sandboxImage !== undefined) return settings;
  const file = containerdConfigFile({ process });
  // It refuses a file that is named and absent.
  const config = (await host.files.exists(file)) ? ['--config', file] : [];
  const program = process.argv[0]?.startsWith('/') ? process.argv[0] : 'containerd';
  const { status, stdout } = await host.processes.query([program, ...config, 'config', 'dump']);
  return status === 0 ? withDumpedSettings(settings, tryParseToml(stdout)) : settings;
}

export async function askRuntime(host: Host, cri: CriClient): Promise<RuntimeFacts> {
  const deadline = host.clock.elapsed() + STARTUP_GRACE_MS;
  for (;;) {
    const [answer, process] = await Promise.all([queryRuntime(cri), findRuntimeProcess(host, cri.socket)]);
    const { error } = answer;
    const mayBeStarting = process && error && error.status !== UNIMPLEMENTED && error.unreachable !== 'EACCES';
    if (answer.status) answer.status.settings = await completeSettings(host, answer.status.settings, process);
    if (!mayBeStarting || host.clock.elapsed() >= deadline) return { ...answer, process };
    await host.clock.sleep(100);
  }
}

/** The file that the running containerd was told to read, or its default. */
export function containerdConfigFile({ process }: RuntimeFacts): string {
  const named = /(?:^|\0)--?c(?:onfig)?[=\0](\/[^\0]+)/.exec(process?.argv.join('\0') ?? '')?.[1];
  return named ?? CONTAINERD_CONFIG;
}
