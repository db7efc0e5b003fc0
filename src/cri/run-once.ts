import type { Context } from '../host/context.ts';
import { waitFor } from '../host/wait.ts';
import { runtimeCgroupDriver, type CriClient } from './client.ts';
import { readContainerLog } from './container-log.ts';
import type { ContainerSpec, SandboxSpec } from './specs.ts';
import type { ContainerStatus, Labels } from './types.ts';

const LABELS = { 'nodeboot.job': 'true' };
const TIMEOUT_MS = 3_600_000;

/** Removes the pods with these labels: by default those of `runOnce`, from this run or from one that was killed. */
export async function removeJobs(cri: CriClient, labels: Labels = LABELS): Promise<void> {
  for (const { id } of await cri.listSandboxes({ labels })) {
    await cri.stopSandbox(id);
    await cri.removeSandbox(id);
  }
}

/** Runs a program from an image to completion. The kubelet has to be stopped, or it kills the pod as an orphan. */
export async function runOnce(
  context: Context,
  cri: CriClient,
  container: ContainerSpec,
  logDirectory: string,
): Promise<{ status: number; lines: string[] }> {
  const { host } = context;
  const name = `nodeboot-${container.name}`;
  const sandbox: SandboxSpec = {
    name,
    namespace: 'kube-system',
    uid: `${name}-${host.clock.now()}`,
    labels: LABELS,
    cgroupDriver: await runtimeCgroupDriver(cri),
    logDirectory,
  };
  try {
    const id = await cri.runContainer(await cri.runSandbox(sandbox), sandbox, container);
    let seen: ContainerStatus | undefined;
    const until = async (): Promise<boolean> => (seen = await cri.containerStatus(id))?.state === 'exited';
    await waitFor(context, { what: container.name, timeoutMs: TIMEOUT_MS, until });
    return { status: seen?.exitCode ?? 0, lines: seen ? await readContainerLog(host, seen.logPath, 16 << 10) : [] };
  } finally {
    await removeJobs(cri);
  }
}
