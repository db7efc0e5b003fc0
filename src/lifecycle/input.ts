import type { NodeSettings } from '../model/config.ts';
import type { FilesContext, NodeContext } from '../node/context.ts';
import { createNodeContext } from '../node/create-context.ts';
import type { ChangeRecord, NodeJournal } from '../state/journal.ts';
import type { Session } from '../state/session.ts';
import type { OpenNode } from './open-node.ts';
import type { Plan } from './plan/plan.ts';
import type { PlanSummary } from './plan/report.ts';

/** The input of a command that changes a running node. The context's `settings` are the new ones. */
export interface ChangeInput {
  change: ChangeRecord;
  plan?: Plan;
  /** From `--kubeconfig`. */
  kubeconfig?: string;
}

/** For a change that generates the node's files from its settings. */
export interface PlanInput extends ChangeInput {
  plan: Plan;
  summary: PlanSummary;
  /** The node as it was when this run began. */
  node: OpenNode;
}

/** The context for applying new settings to a running node. */
export function changeContext<Input extends ChangeInput, Settings extends NodeSettings>(
  session: Session,
  journal: NodeJournal,
  options: Partial<FilesContext<Settings>> & { settings: Settings; input: Input },
): Promise<NodeContext<Input, Settings>> {
  const resuming = journal.data.change !== undefined;
  return createNodeContext(session, { ...options, journal, resuming, kubeconfig: options.input.kubeconfig });
}
