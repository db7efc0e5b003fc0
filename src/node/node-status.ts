import type { ServiceState } from '../model/service.ts';
import type { PhaseResult } from '../pipeline/events.ts';
import type { ChangeRecord, RunRecord } from '../state/journal.ts';
import type { SetupStatus } from '../state/node-state.ts';
import type { UnmanagedNode } from './set-up/unmanaged.ts';

/** Also the fields of `status --json`. */
export interface NodeStatus extends Partial<Pick<RunRecord, 'command' | 'startedAt' | 'finishedAt'>> {
  state: SetupStatus;
  description?: string;
  /** Of a node that nodeboot has not set up. */
  condition?: UnmanagedNode['kind'];
  role: 'control-plane' | 'worker' | null;
  nodeName?: string;
  kubernetesVersion?: string;
  initSystem: string;
  kubelet: ServiceState;
  journal: 'absent' | 'whole' | 'damaged';
  runningPid?: number;
  lastFailure?: RunRecord['failure'];
  unfinishedChange?: Pick<ChangeRecord, 'command' | 'startedAt'>;
  phases: Pick<PhaseResult, 'name' | 'status' | 'ms'>[];
  next: string[];
}
