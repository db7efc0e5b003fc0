// Has the init run `nodeboot maintain`.
import { lastingProgram } from '../diagnosis/checks/maintenance.ts';
import { schedulerOf } from '../init-systems/scheduler.ts';
import { MAINTAIN, maintainIntervalMs } from '../model/maintenance.ts';
import { MAINTAIN_RECORD } from '../model/paths.ts';
import type { NodeJournal } from '../state/journal.ts';
import type { ControlPlaneContext, NodeContext } from './context.ts';

export function isScheduled({ data }: NodeJournal): boolean {
  return data.files.some(({ path }) => path.includes(MAINTAIN));
}

export async function removeSchedule(context: Pick<NodeContext, 'host' | 'init' | 'installed'>): Promise<boolean> {
  const { host, init, installed } = context;
  const isRemoved = await schedulerOf(host, init).remove(MAINTAIN, installed);
  if (isRemoved) await host.files.remove(MAINTAIN_RECORD);
  return isRemoved;
}

export async function convergeSchedule(context: ControlPlaneContext): Promise<boolean> {
  const { host, init, installed, settings } = context;
  const intervalMs = maintainIntervalMs(settings);
  if (intervalMs === undefined) return removeSchedule(context);
  const job = {
    name: MAINTAIN,
    description: 'Routine maintenance of the Kubernetes control plane',
    command: [...(await lastingProgram(host)), 'maintain', '--scheduled'],
    pauseSeconds: Math.round(intervalMs / 1000),
  };
  return schedulerOf(host, init).install(job, installed);
}
