import type { InitSystem, LogMark } from '../../init-systems/contract.ts';
import { errorFinding, type Evidence, type Finding } from '../../model/finding.ts';
import type { ServiceState } from '../../model/service.ts';
import { entriesSince, parseLog, textOf, type LogEntry } from '../logs/entries.ts';
import { exitMessage, splitRuns, type ExitMessage } from '../logs/exit-message.ts';
import { componentFinding, READ_KUBELET_LOG } from './component-finding.ts';
import type { DiagnosisContext } from './context.ts';

export interface KubeletLog {
  source: string;
  entries: LogEntry[];
}

const MAX_LINES = 1000;
const KILLED = /result 'oom-kill'|code=killed, status=9/;
/** The kubelet's longest back-off between two attempts to mount a volume, and a little more. */
const RECENT_MS = 150_000;
const ABOUT_JOINING = /^(Unable to register node|Failed while requesting a signed certificate|Failed to ensure lease)/;
// The wait for the API server reports these better, from its own probe.
const API_IS_DOWN = /^(?!.*proxyconnect).*(dial tcp|timeout|deadline exceeded|\bEOF\b|connection reset)/is;

export async function readKubeletLog(init: InitSystem, since?: LogMark): Promise<KubeletLog> {
  const { source, lines } = await init.readLog('kubelet', { since, maxLines: MAX_LINES });
  return { source, entries: parseLog(lines) };
}

/** The exit message of each kubelet process that has exited, oldest first; undefined if it logged none. */
export function kubeletExits({ entries }: KubeletLog, livePid: number | undefined): (ExitMessage | undefined)[] {
  const runs = splitRuns(entries);
  return runs.flatMap(({ pid, entries: run }, index) => {
    const exit = exitMessage(run);
    const mayBeLive = index === runs.length - 1 && livePid !== undefined && (pid ?? livePid) === livePid;
    return mayBeLive && !exit?.final ? [] : [exit];
  });
}

export function explainKubeletExit(
  context: DiagnosisContext,
  log: KubeletLog,
  exit: ExitMessage | undefined,
  what = exit?.final ? 'exits as it starts' : 'keeps exiting',
): Promise<Finding> {
  const evidence = { source: log.source, lines: exit?.lines ?? log.entries.slice(-5).flatMap(({ lines }) => lines) };
  // systemd logs how a process ended, which is all that there is of one that the kernel killed.
  const wasKilled = !exit?.final && log.entries.slice(-8).some(({ message }) => KILLED.test(message));
  const errorText = wasKilled ? "it was killed, as when it runs out of memory under its service's limit" : exit?.text;
  return componentFinding(context, { component: 'kubelet', id: 'kubelet-exits', what, errorText, evidence });
}

export function kubeletStopped({ status }: ServiceState): Finding {
  const cause =
    status === 'absent' ? 'The kubelet has no service.' : 'The kubelet is not running, and is not being restarted.';
  return errorFinding('kubelet-stopped', cause, {
    remedies: [{ kind: 'enable-service', service: 'kubelet' }, READ_KUBELET_LOG],
  });
}

/** The kubelet's attempts to join the cluster that the API server or a proxy rejected. */
export function refusalsIn({ entries }: KubeletLog): LogEntry[] {
  return entries.filter(
    ({ level, message, fields }) =>
      level === 'error' && ABOUT_JOINING.test(message) && !API_IS_DOWN.test(fields.err ?? ''),
  );
}

export function explainRefusal(context: DiagnosisContext, { source }: KubeletLog, entry: LogEntry): Promise<Finding> {
  return componentFinding(context, {
    component: 'kubelet',
    id: 'kubelet-not-registered',
    what: 'cannot register its node',
    errorText: entry.fields.err ?? textOf(entry),
    evidence: { source, lines: entry.lines },
  });
}

/** What the kubelet has lately logged about a pod that it cannot start. */
export function errorAboutPod({ source, entries }: KubeletLog, uid: string, now: number): Evidence | undefined {
  const entry = entriesSince(entries, now - RECENT_MS, now).findLast(
    ({ level, lines }) => level === 'error' && lines[0]?.includes(uid),
  );
  const text = entry && textOf(entry).replace(/^.*?(?=MountVolume\.)|^.*rpc error: code = \w+ desc = /, '');
  return text ? { source, lines: [text.replaceAll('\\', '').replace(/"$/, '')] } : undefined;
}
