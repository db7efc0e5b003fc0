import type { Observer } from '../../host/context.ts';
import type { NodeSettings } from '../../model/config.ts';
import type { Selection } from '../../pipeline/plan.ts';
import type { JournalData, RunRecord } from '../../state/journal.ts';
import type { NodeState } from '../../state/node-state.ts';
import type { SetupMode, SetupRequest } from './mode.ts';

/** What the journal must hold before the first change. */
export interface SetupIntent extends Pick<JournalData, 'initSystem' | 'secrets' | 'caFingerprint'> {
  run: Pick<RunRecord, 'command' | 'skipPhases' | 'endpoint' | 'server' | 'tokenIds'>;
  settings: NodeSettings;
}

/** One run of `init` or `join`, with all that is decided before its first phase. */
export interface Setup<C> {
  request: SetupRequest;
  state: NodeState;
  mode: SetupMode;
  selection: Selection;
  context: C;
  /** It may take time, since `join` has to find its cluster first. */
  intent(this: void, observer: Observer): Promise<SetupIntent>;
}
