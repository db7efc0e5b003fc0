import type { ClusterFile } from '../config/load-hosts.ts';
import type { ProgramResult } from '../host/processes.ts';
import { failed, type Failure } from '../model/failure.ts';
import { advice } from '../model/remedy.ts';
import type { ClusterContext } from './context.ts';
import type { Kubectl } from './kubectl.ts';
import { cordoned, editNode, uncordoned } from './node-edits.ts';
import { lastLines } from './ssh.ts';

const DEFAULT_TIMEOUT = '5m';

/** kubectl's words for each obstacle, and what to do about it. */
const OBSTACLES: [RegExp, cause: string, fix: string][] = [
  [
    /no controller|not managed by/,
    'A pod has no controller that would create it again.',
    'Delete it, or set drain.force in Hosts.',
  ],
  [
    /local storage/,
    'A pod would lose the data in its emptyDir volume.',
    'If that may go, set drain.deleteEmptyDirData in Hosts.',
  ],
  [
    /disruption budget/,
    'A disruption budget allows no eviction.',
    'Give the workload more ready replicas on other nodes, or set a longer drain.timeout in Hosts.',
  ],
];

function drainArguments({
  drain: { timeout = DEFAULT_TIMEOUT, deleteEmptyDirData, force } = {},
}: ClusterFile): string[] {
  return [
    'drain',
    '--ignore-daemonsets',
    `--timeout=${timeout}`,
    ...(deleteEmptyDirData ? ['--delete-emptydir-data'] : []),
    ...(force ? ['--force'] : []),
  ];
}

function drainFailed(name: string, { stderr }: ProgramResult): Failure {
  const found = OBSTACLES.filter(([pattern]) => pattern.test(stderr));
  const lines = [...new Set(lastLines(stderr, Infinity))].filter((line) => !line.startsWith('Warning'));
  const telling = lines.filter((line) => found.some(([pattern]) => pattern.test(line)) && !line.startsWith('error: '));
  return failed('drain-failed', [`${name} cannot be drained.`, ...found.map(([, cause]) => cause)].join(' '), {
    evidence: [{ source: `kubectl drain ${name}`, lines: (telling.length > 0 ? telling : lines).slice(-8) }],
    remedies: found.map(([, , fix]) => advice(fix)),
  });
}

/** Fails if a pod would be lost. Whether the disruption budgets allow the evictions shows only in the drain. */
export async function checkDrain({ file }: ClusterContext, kubectl: Kubectl, name: string): Promise<void> {
  const result = await kubectl.queued([...drainArguments(file), '--dry-run=client', name]);
  if (result.status !== 0) throw drainFailed(name, result);
}

/** A node that cannot be drained is uncordoned again, since nothing on it has changed. */
export async function drain(context: ClusterContext, kubectl: Kubectl, name: string): Promise<void> {
  context.progress('draining');
  await editNode(kubectl, name, cordoned);
  const onLine = (line: string): void => {
    if (line.includes('disruption budget')) context.progress('draining: waiting for a disruption budget');
  };
  const result = await kubectl.run([...drainArguments(context.file), name], { onLine });
  if (result.status === 0) return;
  await editNode(kubectl, name, uncordoned);
  throw drainFailed(name, result);
}
