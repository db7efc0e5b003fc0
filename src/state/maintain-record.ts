// What `maintain` has found since the host started. Losing it costs only an early retry.
import * as z from 'zod';
import type { Files } from '../host/files.ts';
import { errorFinding, type Finding } from '../model/finding.ts';
import { timestamp } from '../model/duration.ts';
import { tryParseJson } from '../model/json.ts';
import { MAINTAIN, type DutyName } from '../model/maintenance.ts';
import { MAINTAIN_RECORD } from '../model/paths.ts';
import { command } from '../model/remedy.ts';

export interface DutyFailure {
  /** In a row. */
  count: number;
  atMs: number;
  finding: Finding;
}

export interface MaintainRecord {
  /** When the schedule last ran it. */
  ranAtMs?: number;
  failures: Partial<Record<DutyName, DutyFailure>>;
  /** The kubelets' requests that were last left pending. */
  doubted?: { atMs: number; uids: string[] };
}

const finding = z.object({ cause: z.string(), evidence: z.array(z.unknown()), remedies: z.array(z.unknown()) });
const stored = z.object({ failures: z.record(z.string(), z.object({ count: z.int(), atMs: z.number(), finding })) });

const TITLES: Record<DutyName, string> = {
  'kubelet-certificates': "Approving kubelets' certificates",
  certificates: 'Renewing the certificates',
  encryption: 'Following the encryption keys',
  backup: 'The scheduled backup',
};

export async function readMaintainRecord(files: Files): Promise<MaintainRecord> {
  const document = tryParseJson((await files.read(MAINTAIN_RECORD)) ?? '');
  return stored.safeParse(document).success ? (document as MaintainRecord) : { failures: {} };
}

export function writeMaintainRecord(files: Files, record: MaintainRecord): Promise<void> {
  return files.write(MAINTAIN_RECORD, JSON.stringify(record), 0o600);
}

export function dutyFailed(duty: DutyName, { count, atMs, finding: why }: DutyFailure): Finding {
  const when = count > 1 ? `${count} times, last at` : 'at';
  return errorFinding(
    'maintenance-failed',
    `${TITLES[duty]} failed ${when} ${timestamp(atMs)}. ${why.cause} [${why.id}]`,
    {
      evidence: why.evidence,
      remedies: [
        ...why.remedies,
        command('To try it again now:', 'nodeboot', 'maintain'),
        { kind: 'read-log', service: MAINTAIN },
      ],
    },
  );
}
