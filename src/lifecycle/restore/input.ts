import type { Host } from '../../host/host.ts';
import type { NodeContext } from '../../node/context.ts';
import type { PreflightChoices } from '../../node/set-up/options.ts';
import type { ChangeRecord } from '../../state/journal.ts';
import type { Backup } from '../backup/read.ts';
import type { ChangeInput } from '../input.ts';
import { copiesName } from '../previous-files.ts';
import { Copies } from './copies.ts';
import type { RestoredMember } from './etcd-data.ts';

/** The progress of this attempt, which the phases update. */
export interface Attempt {
  /** From `swapping` on, the old data may have been renamed, so rollback is impossible. */
  stage: 'checking' | 'preparing' | 'swapping' | 'swapped' | 'started';
  stoppedKubelet: boolean;
  /** The unfinished change that was in the journal before this attempt. */
  earlierChange?: ChangeRecord;
}

export interface FilesToRestore {
  backup: Backup;
  /** The content to write instead of the archive's, by path. */
  contents: Map<string, string>;
  copies: Copies;
}

export interface RestoreInput extends ChangeInput, FilesToRestore {
  preflight: PreflightChoices;
  attempt: Attempt;
  /** The programs and other pods' volumes that are not restored, since the host has its own. */
  leftAlone: string[];
  /** Absent with external etcd. */
  member?: RestoredMember;
  /** This host, without the abort signal that fires on a failure or an interruption. */
  recoveryHost: Host;
}

/** The name of a restore's copies and the suffix of etcd's old data. It is the same in every attempt. */
export function restoreName({ startedAt }: ChangeRecord): string {
  return copiesName('restore', startedAt);
}

/** The other control plane nodes at the time of the backup. */
export function formerControlPlanes({ input, settings }: NodeContext<RestoreInput>): string[] {
  const names = input.backup.index.etcd?.members.map(({ name }) => name) ?? [];
  return names.filter((name) => name && name !== settings.node.name);
}
