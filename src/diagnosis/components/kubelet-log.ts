import type { LogMark } from '../../init-systems/contract.ts';
import type { Finding } from '../../model/finding.ts';
import { parseLog, wordsOf, type LogEntry } from '../logs/entries.ts';
import { exitMessage, splitRuns, type ExitMessage } from '../logs/exit-message.ts';
import { componentFinding } from './component-finding.ts';
import type { DiagnosisContext } from './context.ts';

export interface KubeletLog {
  source: string;
  entries: LogEntry[];
}

export const READ_KUBELET_LOG = { kind: 'read-log', service: 'kubelet' } as const;

const MAX_LINES = 1000;
const ABOUT_JOINING = /^(Unable to register node|Failed while requesting a signed certificate|Failed to ensure lease)/;
// Whoever waits for the API says this better, from a probe of their own.
const API_IS_AWAY = /^(?!.*proxyconnect).*(dial tcp|timeout|deadline exceeded|\bEOF\b|connection reset)/is;

export async function readKubeletLog({ init }: DiagnosisContext, since?: LogMark): Promise<KubeletLog> {
  const { source, lines } = await init.readLog('kubelet', { since, maxLines: MAX_LINES });
  return { source, entries: parseLog(lines) };
}

/** The last words of each run that has ended, oldest first; undefined for one that ended without any. */
export function kubeletExits({ entries }: KubeletLog, livePid: number | undefined): (ExitMessage | undefined)[] {
  const runs = splitRuns(entries);
  return runs.flatMap(({ pid, entries: run }, index) => {
    const words = exitMessage(run);
    const mayBeLive = index === runs.length - 1 && livePid !== undefined && (pid ?? livePid) === livePid;
    return mayBeLive && !words?.final ? [] : [words];
  });
}

export function explainKubeletExit(
  scene: DiagnosisContext,
  log: KubeletLog,
  words: ExitMessage | undefined,
  what = words?.final ? 'exits as it starts' : 'keeps exiting',
): Promise<Finding> {
  const lines = words?.lines ?? log.entries.slice(-5).flatMap((entry) => entry.lines);
  return componentFinding(scene, {
    component: 'kubelet',
    id: 'kubelet-exits',
    what,
    words: words?.text,
    evidence: { source: log.source, lines },
    look: READ_KUBELET_LOG,
  });
}

/** The kubelet's attempts to join the cluster that the API server, or something on the way, turned down. */
export function refusalsIn({ entries }: KubeletLog): LogEntry[] {
  return entries.filter(
    ({ level, message, fields }) =>
      level === 'error' && ABOUT_JOINING.test(message) && !API_IS_AWAY.test(fields.err ?? ''),
  );
}

export function explainRefusal(scene: DiagnosisContext, { source }: KubeletLog, entry: LogEntry): Promise<Finding> {
  return componentFinding(scene, {
    component: 'kubelet',
    id: 'kubelet-not-registered',
    what: 'cannot register its node',
    words: entry.fields.err ?? wordsOf(entry),
    evidence: { source, lines: entry.lines },
    look: READ_KUBELET_LOG,
  });
}
