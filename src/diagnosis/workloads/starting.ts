// Why pods that a command is waiting for do not come up.
import type { Pod } from 'kubernetes-types/core/v1';
import { isRetryable } from '../../cri/pull-failure.ts';
import type { Finding } from '../../model/finding.ts';
import type { ClusterView } from './cluster-view.ts';
import { crashingContainer, explainCrashLoops, explainNeverReady, explainStuckInInit } from './containers.ts';
import { listEvents } from './events.ts';
import { explainNotCreated, explainNotRunning } from './not-running.ts';

/** A container with no probe is Ready as soon as it starts, even if it then exits on a bad setting. */
export const STEADY_MS = 3000;

/** It has exited twice, or its image cannot be had. Waiting longer is then unlikely to help. */
export function isFailing(pod: Pod, now: number): boolean {
  const { initContainerStatuses = [], containerStatuses = [] } = pod.status ?? {};
  const cannotPull = [...initContainerStatuses, ...containerStatuses].some(({ state }) => {
    const { reason = '', message = '' } = state?.waiting ?? {};
    return /^(InvalidImageName|ErrImageNeverPull)$/.test(reason) || (/ImagePull/.test(reason) && !isRetryable(message));
  });
  const failsInInit = initContainerStatuses.some(
    ({ state, restartCount }) =>
      state?.waiting?.reason === 'CrashLoopBackOff' || (restartCount > 0 && !!state?.terminated?.exitCode),
  );
  return cannotPull || failsInInit || crashingContainer(pod, now) !== undefined;
}

export async function explainStarting(
  view: ClusterView,
  pods: Pod[],
  { withControllers = false } = {},
): Promise<Finding[]> {
  const events = await listEvents(view);
  const found = await Promise.all([
    explainCrashLoops(view, pods),
    // These pods come before cluster DNS.
    explainStuckInInit(view, pods, { works: true, summary: '' }),
    explainNotRunning(view, pods, events),
    explainNeverReady(view, pods),
    withControllers ? explainNotCreated(view, events) : [],
  ]);
  return found.flat();
}
