import type { Host } from '../host/host.ts';
import { argumentsOf, environmentOf, listProcesses } from '../host/process-table.ts';

export interface RuntimeProcess {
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
