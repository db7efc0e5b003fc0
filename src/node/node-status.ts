import type { ServiceState } from '../model/service.ts';
import type { PhaseResult } from '../pipeline/events.ts';
import type { ChangeRecord, RunRecord } from './journal.ts';
import type { ForeignNode } from './set-up/foreign.ts';
import type { Standing } from './set-up/stock.ts';

/** Also the fields of `status --json`. */
export interface NodeStatus extends Partial<Pick<RunRecord, 'command' | 'startedAt' | 'finishedAt'>> {
  state: Standing;
  description?: string;
  /** Of a node that nodeboot has not set up. */
  condition?: ForeignNode['kind'];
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
