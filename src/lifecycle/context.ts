import type { Observer } from '../host/context.ts';
import type { KubeClient } from '../kube/client.ts';
import { isControlPlane, type ControlPlaneSettings, type NodeSettings } from '../model/config.ts';
import { skipped } from '../model/outcome.ts';
import type { ApiContext } from '../node/context.ts';
import { wrapped, type Phase } from '../pipeline/phase.ts';
import type { ChangeRecord } from '../state/journal.ts';
import type { Plan } from './plan/plan.ts';

/** What it takes to bring a node that is in use from one configuration to another. `settings` is the new one. */
export interface ChangeContext<Settings extends NodeSettings = NodeSettings> extends ApiContext<Settings> {
  change: ChangeRecord;
  plan?: Plan;
  /** The user's own, with which the cluster is reached. */
  kubeconfig?: string;
}

export type ChangeWork<Settings extends NodeSettings = NodeSettings> = ChangeContext<Settings> & Observer;

/** For a change that makes the node's files from its settings. */
export interface PlanContext<Settings extends NodeSettings = NodeSettings> extends ChangeContext<Settings> {
  plan: Plan;
  /** What the plan restarts. */
  restarts: string[];
  /** The cluster as it is before the change, for preflight. */
  live(this: void): Promise<KubeClient>;
}

export type PlanWork<Settings extends NodeSettings = NodeSettings> = PlanContext<Settings> & Observer;

/** A control plane's phase, in a workflow that workers run too. */
export function onControlPlane<C extends { settings: NodeSettings }>(
  phase: Phase<C & { settings: ControlPlaneSettings }>,
): Phase<C> {
  return wrapped<C, C & { settings: ControlPlaneSettings }>(phase, async (context, run) => {
    const { settings } = context;
    return isControlPlane(settings) ? run({ ...context, settings }) : skipped('this node is a worker');
  });
}
