import { runtimeServiceOf } from '../../../templates/services/kubelet.ts';
import type { CriClient } from '../../cri/client.ts';
import type { Context } from '../../host/context.ts';
import type { Files } from '../../host/files.ts';
import { argumentsOf, listProcesses, type ProcessInfo } from '../../host/process-table.ts';
import { waitFor } from '../../host/wait.ts';
import type { Failure } from '../../model/failure.ts';
import { warningFinding, type Finding } from '../../model/finding.ts';
import { attemptRead } from '../../model/read.ts';
import { command } from '../../model/remedy.ts';

/** A runtime does not remove a container that is still starting. */
const TIMEOUT_MS = 30_000;
const POD_CGROUP = /kubepods.*pod([0-9a-f_-]{32,36})/;

/** Whether the process is in the cgroup of one of these pods, and so not in a cluster nested in containers here. */
async function isInPod(files: Files, { pid }: ProcessInfo, uids: string[]): Promise<boolean> {
  const uid = POD_CGROUP.exec((await files.read(`/proc/${pid}/cgroup`)) ?? '')?.[1];
  // systemd's slices have underscores for dashes.
  return uid !== undefined && uids.includes(uid.replaceAll('_', '-'));
}

/** containerd's shims and CRI-O's monitors keep Kubernetes' containers running while the runtime is down. */
async function isShim(files: Files, { pid, name }: ProcessInfo): Promise<boolean> {
  if (!['containerd-shim', 'conmon'].includes(name)) return false;
  // A process in a container has a second ID there.
  const isNested = /^NSpid:\s+\d+\t\d+/m.test((await files.read(`/proc/${pid}/status`)) ?? '');
  return !isNested && (await argumentsOf(files, pid)).some((word) => /^k8s(\.io$|_)/.test(word));
}

async function podProcesses(files: Files, kubeletDirs: string[], withShims: boolean): Promise<ProcessInfo[]> {
  const uids = (await Promise.all(kubeletDirs.map((directory) => files.list(`${directory}/pods`)))).flat();
  const all = await listProcesses(files);
  const matches = await Promise.all(
    all.map(async (one) => (withShims && (await isShim(files, one))) || isInPod(files, one, uids)),
  );
  return all.filter((_process, index) => matches[index]);
}

interface Removal {
  /** Undefined where the runtime did not list its pods. */
  found?: number;
  failure?: Failure;
}

async function removeSandboxes(cri: CriClient): Promise<Removal> {
  const listing = await attemptRead(() => cri.listSandboxes());
  if (listing.status === 'unreadable') return { failure: listing.failure };
  const remove = async (id: string): Promise<void> => {
    await cri.stopSandbox(id);
    await cri.removeSandbox(id);
  };
  const results = await Promise.all((listing.value ?? []).map(({ id }) => attemptRead(() => remove(id))));
  return { found: results.length, failure: results.find((result) => result.status === 'unreadable')?.failure };
}

function podsLeft(cri: CriClient, cause: string, failure: Failure | undefined, running: ProcessInfo[]): Finding {
  const service = runtimeServiceOf(cri.socket);
  const lines = running.slice(0, 10).map(({ pid, name }) => `${name} (process ${pid})`);
  return warningFinding('reset-pods-left', `${cause} ${failure?.message ?? `The runtime at ${cri.socket} has none.`}`, {
    evidence: [...(failure?.findings[0]?.evidence ?? []), ...(lines.length > 0 ? [{ source: '/proc', lines }] : [])],
    remedies: [
      ...(service ? [{ kind: 'restart-service', service } as const] : []),
      command('Then reset again.', 'nodeboot', 'reset', '--cri-socket', `unix://${cri.socket}`),
    ],
  });
}

/**
 * Fails while a pod is still running, since it could keep writing to volumes that the cluster gives to another node. A
 * broken runtime is a common reason to reset, so with nothing running it is only a warning.
 */
export async function removePods(context: Context, cri: CriClient, kubeletDirs: string[]): Promise<boolean> {
  const { files, clock, processes } = context.host;
  const first = await removeSandboxes(cri);
  const deadline = clock.elapsed() + TIMEOUT_MS;
  await waitFor(context, {
    what: 'the pods to be removed',
    timeoutMs: TIMEOUT_MS,
    intervalMs: 300,
    async until() {
      const { found, failure } = await removeSandboxes(cri);
      // If the runtime responds and has removed its pods, a remaining shim is just a leaked process.
      const running = await podProcesses(files, kubeletDirs, failure !== undefined);
      if (running.length > 0) {
        // A restarted runtime can lose track of a container, and then nothing else would stop it.
        if (found === 0) for (const { pid } of running) await processes.signal(pid, 'SIGKILL');
        const cause = "Pods are still running, so none of the node's files was deleted.";
        return { reason: podsLeft(cri, cause, failure, running) };
      }
      if (!failure) return true;
      if (found !== undefined && clock.elapsed() < deadline) return { progress: failure.message };
      context.report(podsLeft(cri, 'No pod is running, but stopped ones may be left in the runtime.', failure, []));
      return true;
    },
  });
  return (first.found ?? 0) > 0;
}
