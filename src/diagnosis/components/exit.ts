import { readContainerLog } from '../../cri/container-log.ts';
import type { CriError } from '../../cri/error.ts';
import { runtimeName } from '../../cri/process.ts';
import type { ContainerStatus } from '../../cri/types.ts';
import { readManifest } from '../../kube/manifest.ts';
import { errorFinding, type Evidence, type Finding } from '../../model/finding.ts';
import type { StaticPodName } from '../../model/paths.ts';
import { advice } from '../../model/remedy.ts';
import { parseLog } from '../logs/entries.ts';
import { errorKindOf, exitMessage, type ErrorKind } from '../logs/exit-message.ts';
import { withRootCause } from '../system/root-cause.ts';
import { componentFinding, READ_KUBELET_LOG } from './component-finding.ts';
import type { DiagnosisContext } from './context.ts';
import { withRuntimeExit } from './runtime-exit.ts';

/** How a container exited. */
export interface Exit {
  status: ContainerStatus;
  /** `stopped` means that it was terminated or killed. */
  kind: ErrorKind | 'stopped';
  errorText?: string;
  evidence: Evidence;
}

// A clean shutdown, SIGKILL and SIGTERM.
const STOPPED = [0, 137, 143];
/** etcd then shuts down cleanly, at each start. */
export const MEMBER_REMOVED = 'the member has been permanently removed from the cluster';
export const AT_START_MS = 10_000;

export async function readExit({ host, cri }: DiagnosisContext, id: string): Promise<Exit | undefined> {
  const status = await cri.containerStatus(id);
  if (status?.state !== 'exited') return undefined;
  const { reason, message, exitCode, logPath } = status;
  const fromRuntime = (errorText: string): Evidence => ({ source: `container ${id.slice(0, 13)}`, lines: [errorText] });
  if (reason === 'OOMKilled') {
    const errorText = 'it ran out of memory (OOMKilled)';
    return { status, kind: 'unknown', errorText, evidence: fromRuntime(`${reason}, exit status ${exitCode}`) };
  }
  if (message && /StartError|ContainerCannotRun/.test(reason)) {
    // The runtime's errors about its own files and cgroups are often transient.
    const kind = /exec:? /.test(message) || errorKindOf(message) === 'transient' ? errorKindOf(message) : 'unknown';
    // A shim that crashed appends its stack.
    const [errorText = ''] = message.split('\n');
    return { status, kind, errorText, evidence: fromRuntime(errorText) };
  }
  const lines = await readContainerLog(host, logPath);
  const last = exitMessage(parseLog(lines));
  const tail = { source: logPath, lines: lines.slice(-5) };
  const removal = lines.findLast((line) => line.includes(MEMBER_REMOVED));
  if (removal) return { status, kind: 'stopped', errorText: MEMBER_REMOVED, evidence: { ...tail, lines: [removal] } };
  // 255 with the reason Unknown is how the runtime records a container that a reboot stopped.
  // A Go program that is a container's first process, and has no handler for SIGTERM, exits on it with 2.
  if (STOPPED.includes(exitCode) || ((reason === 'Unknown' || exitCode === 2) && !last?.final)) {
    return { status, kind: 'stopped', evidence: tail };
  }
  if (!last) return { status, kind: 'unknown', evidence: tail };
  // The panics of etcd's storage library vary with the damage, and only their stack says where they come from.
  const stack = lines.slice(lines.lastIndexOf(last.lines[0] ?? ''));
  const errorText = stack.some((line) => line.startsWith('go.etcd.io/bbolt'))
    ? `${last.text}, while reading its database, which is damaged`
    : last.text;
  return { status, kind: last.kind, errorText, evidence: { source: logPath, lines: last.lines } };
}

async function memoryLimitOf(
  { host }: DiagnosisContext,
  pod: StaticPodName,
  name: string,
): Promise<string | undefined> {
  const manifest = await readManifest(host.files, pod).catch(() => undefined);
  return manifest?.spec?.containers.find((container) => container.name === name)?.resources?.limits?.['memory'];
}

export async function explainExit(
  context: DiagnosisContext,
  component: StaticPodName,
  exit: Exit,
  times = exit.status.attempt + 1,
): Promise<Finding> {
  const { status, evidence } = exit;
  const { logPath } = status;
  const limit = status.reason === 'OOMKilled' ? await memoryLimitOf(context, component, status.name) : undefined;
  const errorText = limit ? `${exit.errorText}, with a memory limit of ${limit} in its manifest` : exit.errorText;
  if (exit.kind === 'stopped' && !errorText) {
    const what = `${times > 1 ? 'keeps being' : 'was'} killed, with exit status ${status.exitCode}`;
    const causes =
      'The kubelet does this when a probe fails, when two manifests define the pod, or when its cgroup driver differs from that of the runtime.';
    const fallback = [advice(causes), READ_KUBELET_LOG];
    return componentFinding(context, { component, id: 'component-stopped', what, evidence, fallback, logPath });
  }
  const atStart = status.finishedMs - (status.startedMs || status.finishedMs) < AT_START_MS;
  const what = [
    status.name === component ? '' : `cannot start, since its container ${status.name} `,
    times > 1 ? 'keeps exiting' : atStart ? 'exits as it starts' : 'has exited',
    errorText ? '' : ` with status ${status.exitCode}`,
  ].join('');
  return componentFinding(context, { component, id: 'component-exits', what, errorText, evidence, logPath });
}

/** For a runtime that does not respond, with its exit message if it logged one. */
export async function explainRuntime({ host, init, cri }: DiagnosisContext, error: CriError): Promise<Finding> {
  const service = runtimeName(cri.socket);
  const finding = errorFinding(error.unreachable ? 'runtime-not-running' : 'runtime-call-failed', error.message, {
    evidence: [{ source: cri.socket, lines: [error.details] }],
    remedies: [
      { kind: 'restart-service', service },
      { kind: 'read-log', service },
    ],
  });
  return withRootCause(host, error.unreachable ? await withRuntimeExit(init, service, finding) : finding);
}
