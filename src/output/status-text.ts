import { describeDuration } from '../model/duration.ts';
import { table } from '../model/table.ts';
import type { NodeStatus } from '../node/node-status.ts';

function isKubeletDown({ kubelet }: NodeStatus): boolean {
  return ['stopped', 'exiting'].includes(kubelet.status);
}

/** Every day-two command works on a node that kubeadm made, so a working one has no need to be adopted. */
function nextForForeign(status: NodeStatus): string {
  const { condition } = status;
  if (condition === 'debris') return 'init or join with --adopt, or nodeboot reset';
  return condition === 'working' && !isKubeletDown(status) ? 'nothing' : 'nodeboot doctor';
}

function stateAndNext(status: NodeStatus): [string, string] {
  const { state, command, startedAt, finishedAt, description, next, unfinishedChange: change } = status;
  if (change && state !== 'resetting') {
    return [`unfinished ${change.command}, begun at ${change.startedAt}`, `run the same ${change.command} again`];
  }
  switch (state) {
    case 'clean':
      return ['not a node', 'nodeboot init, or nodeboot join'];
    case 'unfinished':
      return [
        `unfinished ${command}, begun at ${startedAt}`,
        `run the same ${command} again${next.length > 0 ? `; it goes on with ${next.join(', ')}` : ''}`,
      ];
    case 'finished':
      return [`finished by ${command} at ${finishedAt}`, isKubeletDown(status) ? 'nodeboot doctor' : 'nothing'];
    case 'foreign':
      return [description ?? '', nextForForeign(status)];
    case 'resetting':
      return ['partly reset', 'nodeboot reset'];
  }
}

export function statusText(status: NodeStatus): string {
  const { role, nodeName, kubernetesVersion, initSystem, kubelet, journal, runningPid, lastFailure, phases } = status;
  const [state, next] = stateAndNext(status);
  const facts = [
    ['State', state],
    ['Role', role ?? ''],
    ['Node', [nodeName, kubernetesVersion].filter(Boolean).join(', ')],
    ['Init', initSystem],
    ['Kubelet', `${kubelet.status}${kubelet.enabled ? ', starts at boot' : ''}`],
    ['Journal', journal === 'damaged' ? 'damaged' : ''],
    ['At work', runningPid ? `nodeboot, as process ${runningPid}` : ''],
    [
      'Last failure',
      lastFailure
        ? `${lastFailure.phase ?? 'the run'} at ${lastFailure.at}: ${lastFailure.cause} [${lastFailure.id}]`
        : '',
    ],
    ['Next', next],
  ];
  // They are those of the init or join.
  const rows = (status.unfinishedChange ? [] : phases).map(({ name, status: result, ms }) => [
    name,
    result,
    ms > 0 ? describeDuration(ms) : '',
  ]);
  return [
    table(facts.filter(([, value]) => value)),
    ...(rows.length > 0 ? [table([['PHASE', 'STATE', 'TIME'], ...rows])] : []),
  ].join('\n\n');
}
