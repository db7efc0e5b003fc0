import { readContainerLog } from '../../cri/container-log.ts';
import type { ContainerStatus } from '../../cri/types.ts';
import type { Evidence, Finding } from '../../model/finding.ts';
import type { StaticPodName } from '../../model/paths.ts';
import { advice } from '../../model/remedy.ts';
import { parseLog } from '../logs/entries.ts';
import { errorKindOf, exitMessage, type ErrorKind } from '../logs/exit-message.ts';
import { componentFinding } from './component-finding.ts';
import type { DiagnosisContext } from './context.ts';

/** How a container ended. */
export interface Exit {
  status: ContainerStatus;
  /** `stopped` is one that was told to end, or killed. */
  nature: ErrorKind | 'stopped';
  words?: string;
  evidence: Evidence;
}

// A clean shutdown, SIGKILL and SIGTERM.
const STOPPED = [0, 137, 143];
const AT_START_MS = 10_000;

export async function readExit({ host, cri }: DiagnosisContext, id: string): Promise<Exit | undefined> {
  const status = await cri.containerStatus(id);
  if (status?.state !== 'exited') return undefined;
  const { reason, message, exitCode, logPath } = status;
  const fromRuntime = (words: string): Evidence => ({ source: `container ${id.slice(0, 13)}`, lines: [words] });
  if (reason === 'OOMKilled') {
    const words = 'the kernel killed it for want of memory (OOMKilled)';
    return { status, nature: 'unknown', words, evidence: fromRuntime(`${reason}, exit status ${exitCode}`) };
  }
  if (message && /StartError|ContainerCannotRun/.test(reason)) {
    // The runtime's errors about its own files and cgroups come and go.
    const nature = /exec:? /.test(message) || errorKindOf(message) === 'passing' ? errorKindOf(message) : 'unknown';
    return { status, nature, words: message, evidence: fromRuntime(message) };
  }
  const lines = await readContainerLog(host, logPath);
  const last = exitMessage(parseLog(lines));
  const tail = { source: logPath, lines: lines.slice(-5) };
  // 255 with the reason Unknown is how the runtime records what a reboot ended.
  if (STOPPED.includes(exitCode) || (reason === 'Unknown' && !last?.final)) {
    return { status, nature: 'stopped', evidence: tail };
  }
  if (!last) return { status, nature: 'unknown', evidence: tail };
  return { status, nature: last.nature, words: last.text, evidence: { source: logPath, lines: last.lines } };
}

export function explainExit(
  scene: DiagnosisContext,
  component: StaticPodName,
  exit: Exit,
  times: number,
): Promise<Finding> {
  const { status, words, evidence } = exit;
  const look = { kind: 'inspect' as const, argv: ['tail', '-n', '50', status.logPath] };
  if (exit.nature === 'stopped') {
    const what = `${times > 1 ? 'keeps being' : 'was'} stopped from outside, with exit status ${status.exitCode}`;
    const suspects =
      'The kubelet does this when a probe fails, when two manifests define the pod, and when its cgroup driver is not the runtime’s.';
    const fallback = [advice(suspects), { kind: 'read-log' as const, service: 'kubelet' }];
    return componentFinding(scene, { component, id: 'component-stopped', what, evidence, fallback, look });
  }
  const atStart = status.finishedMs - (status.startedMs || status.finishedMs) < AT_START_MS;
  const what = [
    status.name === component ? '' : `cannot start, since its container ${status.name} `,
    times > 1 ? 'keeps exiting' : atStart ? 'exits as it starts' : 'has exited',
    words ? '' : ` with status ${status.exitCode}`,
  ].join('');
  return componentFinding(scene, { component, id: 'component-exits', what, words, evidence, look });
}
