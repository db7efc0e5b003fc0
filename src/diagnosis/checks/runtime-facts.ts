import type { CriClient } from '../../cri/client.ts';
import { CriError, UNIMPLEMENTED } from '../../cri/error.ts';
import { findRuntimeProcess, type RuntimeProcess } from '../../cri/process.ts';
import type { RuntimeStatus } from '../../cri/types.ts';
import type { Host } from '../../host/host.ts';
import type { CgroupDriver } from '../../model/remedy.ts';

/** Scripts often start the runtime just before nodeboot, and it needs a moment to respond. */
const STARTUP_GRACE_MS = 5000;

/** Exactly one of `status` and `error` is set. */
export interface RuntimeFacts {
  status?: RuntimeStatus;
  error?: CriError;
  /** The driver that it reports over CRI, which overrides the kubelet's own. */
  reportedDriver?: CgroupDriver;
  process?: RuntimeProcess;
}

export async function askRuntime(host: Host, cri: CriClient): Promise<RuntimeFacts> {
  const deadline = host.clock.elapsed() + STARTUP_GRACE_MS;
  for (;;) {
    const [answer, process] = await Promise.all([ask(cri), findRuntimeProcess(host, cri.socket)]);
    const { error } = answer;
    const mayBeStarting = process && error && error.status !== UNIMPLEMENTED && error.unreachable !== 'EACCES';
    if (!mayBeStarting || host.clock.elapsed() >= deadline) return { ...answer, process };
    await host.clock.sleep(100);
  }
}

async function ask(cri: CriClient): Promise<RuntimeFacts> {
  try {
    const [status, reportedDriver] = await Promise.all([cri.status(), cri.runtimeConfig()]);
    return { status, reportedDriver };
  } catch (error) {
    if (error instanceof CriError) return { error };
    throw error;
  }
}

/** The file that the running containerd was told to read, or its default. */
export function containerdConfigFile({ process }: RuntimeFacts): string {
  const named = /(?:^|\0)--?c(?:onfig)?[=\0](\/[^\0]+)/.exec(process?.argv.join('\0') ?? '')?.[1];
  return named ?? '/etc/containerd/config.toml';
}
