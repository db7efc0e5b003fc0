import { pollAtMost } from '../host/wait.ts';
import { Failure } from '../model/failure.ts';
import { errorFinding, isError, type Finding } from '../model/finding.ts';
import { isIgnored } from '../model/ignored-checks.ts';
import { advice } from '../model/remedy.ts';
import type { ClusterContext } from './context.ts';
import { merged, stopAt, tryEach } from './findings.ts';
import { namesOf } from './guards.ts';
import type { RemoteHost } from './remote-host.ts';
import { readStatus } from './survey.ts';

const CHECK = 'NodeHealth';

function errorsOf(hosts: RemoteHost[]): Finding[] {
  return merged(hosts.flatMap(({ status }) => status?.findings.filter(isError) ?? []));
}

/** With the check ignored, the nodes that are unhealthy now may stay so. One that a change breaks still stops the run. */
export function excuseUnhealthy({ hosts, ignored, excused, report }: ClusterContext): void {
  if (!isIgnored({ ignorePreflightErrors: ignored }, CHECK)) return;
  const unhealthy = hosts.filter((host) => host.isNode && !host.status?.healthy);
  for (const host of unhealthy) excused.add(host);
  for (const finding of errorsOf(unhealthy)) report({ ...finding, severity: 'warning' });
}

/** Asks each node's own `status`, until all are healthy or the time is up. With `isFresh`, it has just been asked. */
export async function requireHealthy(
  context: ClusterContext,
  hosts: RemoteHost[],
  { withinMs, isFresh = false }: { withinMs: number; isFresh?: boolean },
): Promise<void> {
  const unhealthy = (): RemoteHost[] => hosts.filter((host) => !host.status?.healthy && !context.excused.has(host));
  let due = isFresh ? unhealthy() : hosts;
  await pollAtMost(context, {
    what: 'healthy nodes',
    timeoutMs: withinMs,
    intervalMs: 2000,
    async until() {
      stopAt(await tryEach(due, (host) => readStatus(context, host)), 'failed');
      due = unhealthy();
      return due.length === 0 || { progress: `not yet ${namesOf(due)}` };
    },
  });
  if (due.length === 0) return;
  const remedies = [
    advice(
      `Repair it, and run the command again. If this change is the repair, add --ignore-preflight-errors=${CHECK}.`,
    ),
  ];
  const cause = `Stopped, since ${namesOf(due)} ${due.length === 1 ? 'is' : 'are'} not healthy.`;
  throw new Failure('refused', [...errorsOf(due), errorFinding('node-unhealthy', cause, { remedies, check: CHECK })]);
}
