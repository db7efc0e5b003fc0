import type { ResetConfiguration } from '../../config/load-reset.ts';
import { CriClient } from '../../cri/client.ts';
import type { Context } from '../../host/context.ts';
import type { InitSystem } from '../../init-systems/contract.ts';
import type { InstalledNode } from '../../state/installed-node.ts';
import type { NodeJournal, ResetRecord } from '../../state/journal.ts';

/** The node's settings may be unavailable during a reset, so `target` has what could be determined instead. */
export interface ResetContext extends Context {
  init: InitSystem;
  journal: NodeJournal;
  configuration: ResetConfiguration;
  options: ResetOptions;
  node?: InstalledNode;
  /** What `cleanup-network` could not remove. */
  networkLeft: string[];
  target: ResetRecord;
  cri: CriClient;
}

export interface ResetOptions {
  phase?: string;
  kubeconfig?: string;
  cleanupNetwork: boolean;
  allowQuorumLoss?: boolean;
}
