import type { Files } from '../../host/files.ts';
import { argumentsOf, listProcesses, type ProcessInfo } from '../../host/process-table.ts';

const POD_CGROUP = /kubepods.*pod([0-9a-f_-]{32,36})/;

async function filter(
  processes: ProcessInfo[],
  test: (process: ProcessInfo) => Promise<boolean>,
): Promise<ProcessInfo[]> {
  const results = await Promise.all(processes.map(test));
  return processes.filter((_process, index) => results[index]);
}

/** The processes in the cgroups of this kubelet's pods, excluding those of any cluster nested in containers here. */
export async function podProcesses(files: Files, kubeletDirs: string[]): Promise<ProcessInfo[]> {
  const uids = (await Promise.all(kubeletDirs.map((directory) => files.list(`${directory}/pods`)))).flat();
  return filter(await listProcesses(files), async ({ pid }) => {
    const uid = POD_CGROUP.exec((await files.read(`/proc/${pid}/cgroup`)) ?? '')?.[1];
    // systemd's slices have underscores for dashes.
    return uid !== undefined && uids.includes(uid.replaceAll('_', '-'));
  });
}

/** containerd's shims and CRI-O's monitors, which keep Kubernetes' containers running while the runtime is down. */
export async function shimProcesses(files: Files): Promise<ProcessInfo[]> {
  return filter(await listProcesses(files), async ({ pid, name }) => {
    if (!['containerd-shim', 'conmon'].includes(name)) return false;
    // A process in a container has a second ID there.
    const isNested = /^NSpid:\s+\d+\t\d+/m.test((await files.read(`/proc/${pid}/status`)) ?? '');
    return !isNested && (await argumentsOf(files, pid)).some((word) => /^k8s(\.io$|_)/.test(word));
  });
}
