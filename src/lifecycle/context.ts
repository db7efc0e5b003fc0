import type { Pod } from 'kubernetes-types/core/v1';
import type { Observer } from '../host/wait.ts';
import { isControlPlane, type ControlPlaneSettings, type NodeSettings } from '../model/config.ts';
import { skipped } from '../model/outcome.ts';
import type { StaticPodName } from '../model/paths.ts';
import type { ApiContext } from '../node/context.ts';
import type { ChangeRecord } from '../node/journal.ts';
import { wrapped, type Phase } from '../pipeline/phase.ts';

/** What it takes to bring a node that is in use from one configuration to another. `settings` is the new one. */
export interface ChangeContext<Settings extends NodeSettings = NodeSettings> extends ApiContext<Settings> {
  change: ChangeRecord;
  /** The static pods that the node is to run. One that is absent is left as it is. */
  pods: Partial<Record<StaticPodName, Pod>>;
}

export type ChangeWork<Settings extends NodeSettings = NodeSettings> = ChangeContext<Settings> & Observer;

/** A control plane's phase, in a workflow that workers run too. */
export function onControlPlane<Context extends { settings: NodeSettings }>(
  phase: Phase<Context & { settings: ControlPlaneSettings }>,
): Phase<Context> {
  return wrapped<Context, Context & { settings: ControlPlaneSettings }>(phase, async (work, run) => {
    const { settings } = work;
    return isControlPlane(settings) ? run({ ...work, settings }) : skipped('this node is a worker');
  });
}

/** Whether any of these files was written by this change, in this attempt or an earlier one. */
export async function wasWritten(
  { host, change }: Pick<ChangeContext, 'host' | 'change'>,
  paths: string[],
): Promise<boolean> {
  const found = await Promise.all(paths.map((path) => host.files.stat(path)));
  return found.some((info) => info !== undefined && info.modifiedMs >= Date.parse(change.startedAt));
}
