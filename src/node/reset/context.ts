import type { Context } from '../../host/context.ts';
import type { InitSystem } from '../../init-systems/contract.ts';
import type { ResetConfiguration } from '../../model/config.ts';
import type { InstalledNode } from '../../state/installed-node.ts';
import type { NodeJournal, ResetRecord } from '../../state/journal.ts';

/** A reset cannot count on the node's settings, so it has what it could find out in their place. */
export interface ResetContext extends Context {
  init: InitSystem;
  journal: NodeJournal;
  configuration: ResetConfiguration;
  options: ResetOptions;
  node?: InstalledNode;
  target: ResetRecord;
}

export interface ResetOptions {
  phase?: string;
  kubeconfig?: string;
  cleanupNetwork: boolean;
  allowQuorumLoss?: boolean;
}
