import { argumentsOf } from '../../src/host/process-table.ts';
import { isControlPlane } from '../../src/model/config.ts';
import { refused } from '../../src/model/failure.ts';
import { LOCK_FILE } from '../../src/model/paths.ts';
import { KUBELET } from '../../src/node/kubelet/service.ts';
import type { NodeStatus } from '../../src/node/node-status.ts';
import { noteLeftMember } from '../../src/node/set-up/left-member.ts';
import { describeUnmanaged } from '../../src/node/set-up/unmanaged.ts';
import { plan } from '../../src/pipeline/plan.ts';
import type { RunRecord } from '../../src/state/journal.ts';
import { readNodeState, type NodeState } from '../../src/state/node-state.ts';
import type { Session } from '../../src/state/session.ts';
import { initWorkflow } from '../init/workflow.ts';
import { joinWorkflow } from '../join/workflow.ts';

function phasesOf(run: RunRecord): Pick<NodeStatus, 'phases' | 'next'> {
  const selection = { skip: run.skipPhases };
  const steps = run.command === 'init' ? plan(initWorkflow, selection) : plan(joinWorkflow, selection);
  const phases = steps.map(({ path }) => ({ name: path, status: 'pending' as const, ms: 0, ...run.phases[path] }));
  const isDone = (path: string): boolean =>
    ['changed', 'unchanged', 'skipped'].includes(run.phases[path]?.status ?? '');
  const next = steps.filter(({ path, role, after }) => role === 'run' && !isDone(path) && after.every(isDone));
  if (run.finishedAt) return { phases: phases.filter(({ name }) => name in run.phases), next: [] };
  return { phases, next: next.map(({ path }) => path) };
}

/** Read from the lock's file and not by taking the lock, which would refuse a run that starts just then. */
async function runningPid({ host }: Session): Promise<number | undefined> {
  const pid = Number(await host.files.tryRead(LOCK_FILE));
  const words = pid && pid !== host.machine.pid ? await argumentsOf(host.files, pid) : [];
  return words.some((word) => word.includes('nodeboot')) ? pid : undefined;
}

function roleOf({ journal, node }: NodeState): NodeStatus['role'] {
  const { settings } = journal.data;
  if (!settings) return node?.role ?? null;
  return isControlPlane(settings) ? 'control-plane' : 'worker';
}

export async function readStatus(session: Session): Promise<NodeStatus> {
  if (session.host.machine.uid !== 0) throw refused('not-root', "Only root can read a node's journal.");
  const state = await readNodeState(session);
  const { status, journal, node } = state;
  const { run, settings, change } = journal.data;
  const init = await session.initSystem(journal.data.initSystem);
  const foreign = status === 'foreign' && node ? await describeUnmanaged(session, node, 0) : undefined;
  const pid = await runningPid(session);
  if (!pid) await noteLeftMember(session, journal);
  return {
    state: status,
    description: foreign?.description,
    condition: foreign?.kind,
    role: roleOf(state),
    nodeName: node?.name ?? settings?.node.name,
    kubernetesVersion: node?.kubernetesVersion,
    initSystem: init.name,
    kubelet: await init.state(KUBELET),
    journal: journal.condition,
    runningPid: pid,
    command: run?.command,
    startedAt: run?.startedAt,
    finishedAt: run?.finishedAt,
    lastFailure: run?.failure,
    unfinishedChange: change && { command: change.command, startedAt: change.startedAt },
    ...(run ? phasesOf(run) : { phases: [], next: [] }),
  };
}
