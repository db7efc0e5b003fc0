import { describeDuration } from '../model/duration.ts';
import { listNames } from '../model/names.ts';
import { table } from '../model/table.ts';
import type { NodeStatus } from '../node/status.ts';
import type { EncryptionProgress } from '../state/encryption.ts';

/** Every day-two command works on a node that kubeadm made, so a healthy one need not be adopted. */
function nextForUnmanaged(status: NodeStatus): string {
  const { condition } = status;
  if (condition === 'debris') return 'init or join with --adopt, or nodeboot reset';
  return condition === 'working' && status.healthy !== false ? 'none' : 'nodeboot doctor';
}

function stateAndNext(status: NodeStatus): [string, string] {
  const { state, command, startedAt, finishedAt, description, next, unfinishedChange: change } = status;
  if (change && state !== 'resetting') {
    return [`unfinished ${change.command}, started at ${change.startedAt}`, `run the same ${change.command} again`];
  }
  switch (state) {
    case 'clean':
      return ['not set up as a node', 'nodeboot init, or nodeboot join'];
    case 'unfinished':
      return [
        `unfinished ${command}, started at ${startedAt}`,
        `run the same ${command} again${next.length > 0 ? `; it resumes with ${next.join(', ')}` : ''}`,
      ];
    case 'finished':
      return [`set up by ${command} at ${finishedAt}`, status.healthy === false ? 'nodeboot doctor' : 'none'];
    case 'foreign':
      return [description ?? '', nextForUnmanaged(status)];
    case 'resetting':
      return ['partly reset', 'nodeboot reset'];
  }
}

/** Follows "Secrets are". */
export function encryptionText({ stage, keys, waitingFor }: EncryptionProgress): string {
  if (stage === 'done') return `encrypted with ${keys.join()}`;
  return `at the stage ${stage} of their encryption${waitingFor.length > 0 ? `, which waits for ${listNames(waitingFor)}` : ''}`;
}

function backupText({ directory, last }: NonNullable<NodeStatus['backups']>): string {
  return last ? `${describeDuration(last.ageSeconds * 1000)} ago, ${last.file}` : `none yet in ${directory}`;
}

export function statusText(status: NodeStatus, shownAsDone: string[] = []): string {
  const { role, nodeName, kubernetesVersion, initSystem, kubelet, journal, runningPid, phases } = status;
  const failure = status.lastFailure;
  const [state, next] = stateAndNext(status);
  const facts = [
    ['State', state],
    ['Health', status.healthy === undefined ? '' : status.healthy ? 'ok' : 'not ok'],
    ['Role', role ?? ''],
    ['Node', [nodeName, kubernetesVersion].filter(Boolean).join(', ')],
    ['Init system', initSystem],
    ['Kubelet', `${kubelet.status}${kubelet.enabled ? ', starts at boot' : ''}`],
    ['Last backup', status.backups ? backupText(status.backups) : ''],
    ['Secrets', status.encryption ? encryptionText(status.encryption) : ''],
    ['State file', journal === 'damaged' ? 'damaged' : ''],
    ['In progress', runningPid ? `nodeboot is running, with PID ${runningPid}` : ''],
    ['Last failure', failure ? `${failure.phase ?? 'the run'} at ${failure.at}: ${failure.cause} [${failure.id}]` : ''],
    ['Next step', next],
  ];
  // The recorded phases are those of the init or join, which matter only until that has finished.
  const rows = (status.state === 'unfinished' ? phases : []).map(({ name, status: result, ms }) => [
    name,
    result === 'unchanged' && shownAsDone.includes(name) ? 'done' : result,
    ms > 0 ? describeDuration(ms) : '',
  ]);
  return [
    table(facts.filter(([, value]) => value)),
    ...(rows.length > 0 ? [table([['PHASE', 'STATE', 'TIME'], ...rows])] : []),
  ].join('\n\n');
}
