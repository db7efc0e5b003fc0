import type { Host } from '../../host/host.ts';
import type { NodeContext } from '../../node/context.ts';
import { stampOf } from '../../node/copies.ts';
import type { PreflightChoices } from '../../node/set-up/options.ts';
import type { ChangeRecord } from '../../state/journal.ts';
import type { Backup } from '../backup/read.ts';
import type { ChangeInput } from '../input.ts';
import { Copies } from './copies.ts';
import type { RestoredMember } from './etcd-data.ts';

/** How far this attempt has come. The phases set it. */
export interface Attempt {
  /** From `swapping` on, the data that was there may have been set aside, and the only way is forward. */
  stage: 'checking' | 'preparing' | 'swapping' | 'swapped' | 'started';
  stoppedKubelet: boolean;
  /** The unfinished change that the journal held before it. */
  earlierChange?: ChangeRecord;
}

export interface FilesToRestore {
  backup: Backup;
  /** What takes the place of the archive's own content, by path. */
  contents: Map<string, string>;
  copies: Copies;
}

export interface RestoreInput extends ChangeInput, FilesToRestore {
  preflight: PreflightChoices;
  attempt: Attempt;
  /** Absent with external etcd. */
  member?: RestoredMember;
  /** This host, without the signal that a failure or an interruption fires. */
  recoveryHost: Host;
}

/** Names what a restore sets aside, the same in all its attempts. */
export function asideName(change: ChangeRecord): string {
  return `before-restore-${stampOf(change.startedAt)}`;
}

/** The other control planes of the backup's time. */
export function formerControlPlanes({ input, settings }: NodeContext<RestoreInput>): string[] {
  return (
    input.backup.index.etcd?.members.flatMap(({ name }) => (name && name !== settings.node.name ? name : [])) ?? []
  );
}
