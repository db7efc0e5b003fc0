import { basename } from 'node:path';
import type { Host } from '../host/host.ts';

export interface RuntimeProcess {
  pid: number;
  argv: string[];
  /** Undefined where it cannot be read. */
  environment?: Record<string, string>;
}

/** The runtime's program and service share this name. It goes by the socket, so it is known while the runtime is down. */
export function runtimeName(socket: string): string {
  if (/cri-?o/.test(socket)) return 'crio';
  return /cri-docker/.test(socket) ? 'cri-docker' : 'containerd';
}

/** The runtime's own process, if exactly one such is to be seen from here. */
export async function findRuntimeProcess({ files }: Host, socket: string): Promise<RuntimeProcess | undefined> {
  const program = runtimeName(socket).replace('cri-docker', 'cri-dockerd');
  const pids = (await files.list('/proc').catch(() => [])).filter((name) => /^\d+$/.test(name));
  const names = await Promise.all(pids.map((pid) => files.tryRead(`/proc/${pid}/comm`)));
  const [pid, another] = pids.filter((_pid, index) => basename(names[index]?.trim() ?? '') === program);
  if (pid === undefined || another !== undefined) return undefined;
  const [argv, variables] = await Promise.all(
    ['cmdline', 'environ'].map(async (file) => (await files.tryRead(`/proc/${pid}/${file}`))?.split('\0')),
  );
  const pairs = variables?.filter((pair) => pair.includes('=')).map((pair) => pair.split(/=(.*)/s, 2));
  return {
    pid: Number(pid),
    argv: argv?.filter((word) => word !== '') ?? [],
    environment: pairs && (Object.fromEntries(pairs) as Record<string, string>),
  };
}
