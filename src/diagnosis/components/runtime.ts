import type { CriError } from '../../cri/error.ts';
import { runtimeName } from '../../cri/process.ts';
import { errorFinding, type Finding } from '../../model/finding.ts';
import { parseLog } from '../logs/entries.ts';
import { exitMessage, splitRuns } from '../logs/exit-message.ts';
import type { DiagnosisContext } from './context.ts';

/** For a runtime that does not respond, with its exit message if it logged one. */
export async function explainRuntime({ init, cri }: DiagnosisContext, error: CriError): Promise<Finding> {
  const service = runtimeName(cri.socket);
  const log = error.unreachable ? await init.readLog(service, { maxLines: 20 }).catch(() => undefined) : undefined;
  const exit = exitMessage(splitRuns(parseLog(log?.lines ?? [])).at(-1)?.entries ?? []);
  return errorFinding(error.unreachable ? 'runtime-not-running' : 'runtime-call-failed', error.message, {
    evidence: [
      { source: cri.socket, lines: [error.details] },
      ...(log && exit ? [{ source: log.source, lines: exit.lines.slice(-5) }] : []),
    ],
    remedies: [
      { kind: 'restart-service', service },
      { kind: 'read-log', service },
    ],
  });
}
