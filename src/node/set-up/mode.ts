import { isControlPlane, type NodeSettings, type Origin } from '../../model/config.ts';
import { timestamp } from '../../model/duration.ts';
import { refused } from '../../model/failure.ts';
import { kubeconfigPath } from '../../model/paths.ts';
import { advice } from '../../model/remedy.ts';
import { currentSettings } from '../../state/current-settings.ts';
import { forgetCluster, hasPassed, RECORDED_PHASES, type RunRecord, type SetupCommand } from '../../state/journal.ts';
import type { NodeState } from '../../state/node-state.ts';
import type { Session } from '../../state/session.ts';
import * as compare from './compare.ts';
import { hasClusterFile, knownSettings, settingsUnknown } from './known-settings.ts';
import type { SetupOptions } from './options.ts';
import { refuseUnfinishedChange, refuseUnfinishedReset } from './unfinished.ts';
import { describeUnmanaged, refuseUnmanaged } from './unmanaged.ts';

/** What `init` or `join` was asked for. For `join`, the cluster's part of the settings is not known yet. */
export interface SetupRequest extends SetupOptions {
  command: SetupCommand;
  settings: NodeSettings;
  origins: Origin[];
  skipPhases: string[];
}

export type SetupMode =
  /** `phase` is one phase, run by name, on a node that is not fully set up yet. */
  | { kind: 'start' | 'resume' | 'phase' }
  /** One phase, run by name, on a node that is already set up. */
  | { kind: 'overwrite' }
  /** The node is already set up: only what is missing is created again, from these settings. */
  | { kind: 'repair'; settings: NodeSettings; adopted?: RunRecord };

/** `join` sets only the node's own settings. The others come from the cluster. */
function partOf(request: SetupRequest): 'node' | 'all' {
  return request.command === 'init' ? 'all' : 'node';
}

function refuseOtherRole(request: SetupRequest, isNodeControlPlane: boolean, setUpBy?: SetupCommand): void {
  const roleOf = (controlPlane: boolean): string => (controlPlane ? 'a control plane' : 'a worker');
  const wanted = roleOf(isControlPlane(request.settings));
  if (roleOf(isNodeControlPlane) === wanted && (setUpBy ?? request.command) === request.command) return;
  const present = `${roleOf(isNodeControlPlane)}${setUpBy ? ` by \`${setUpBy}\`` : ''}`;
  const cause = `This host was set up as ${present}, and cannot become ${wanted} by \`${request.command}\`.`;
  throw refused('node-has-other-role', cause, { remedies: [compare.START_OVER] });
}

function resume(session: Session, request: SetupRequest, run: RunRecord): SetupMode {
  const changes = compare.settingsDifferences(run.requested, request.settings, partOf(request));
  if (hasPassed(run, RECORDED_PHASES.clusterRan)) {
    compare.refuseLateChanges(changes, hasPassed(run, RECORDED_PHASES.podRangeAssigned));
  }
  const where = run.failure?.phase ? `, which stopped in ${run.failure.phase}` : '';
  const what = changes.length > 0 ? `, with a new ${changes.map(({ field }) => field).join(', ')}` : '';
  session.say(`Resuming the ${run.command} of ${run.startedAt}${where}${what}.`);
  return { kind: 'resume' };
}

async function repair(session: Session, request: SetupRequest, state: NodeState): Promise<SetupMode> {
  const { settings: requested, origins, command: name, skipPhases } = request;
  const current = await knownSettings(session, state, name, hasClusterFile(origins) ? requested : undefined);
  const original = state.journal.data.run?.requested;
  compare.refuseConflicts({ requested, origins, part: partOf(request), original, current });
  const { ignorePreflightErrors } = requested.node;
  const settings = { ...current, node: { ...current.node, ignorePreflightErrors }, timeouts: requested.timeouts };
  if (original) return { kind: 'repair', settings };
  const now = timestamp(session.host.clock.now());
  const adopted = { command: name, startedAt: now, finishedAt: now, requested, skipPhases, phases: {} };
  return { kind: 'repair', settings, adopted };
}

async function adopt(
  session: Session,
  request: SetupRequest,
  state: NodeState & Required<Pick<NodeState, 'node'>>,
): Promise<SetupMode> {
  const { node, journal } = state;
  const unmanaged = await describeUnmanaged(session, node);
  if (!request.adopt) {
    const part = partOf(request);
    const current = await currentSettings(session, node, journal);
    const found =
      current.source === 'cluster'
        ? compare.conflicts({ requested: request.settings, origins: request.origins, part, current: current.settings })
        : [];
    throw await refuseUnmanaged(session, journal, unmanaged, compare.differenceEvidence(found));
  }
  refuseOtherRole(request, node.role === 'control-plane');
  if (unmanaged.kind === 'working') return repair(session, request, state);
  // Resuming rewrites every file of a node that once worked, so defaults will not do. Join reads the cluster's.
  if (unmanaged.kind === 'unknown' && request.command === 'init' && !hasClusterFile(request.origins)) {
    throw settingsUnknown('init');
  }
  session.say(`Continuing the set-up of ${unmanaged.description}.`);
  return { kind: 'resume' };
}

/** Decides what `init` or `join` does on this host, or refuses. It changes nothing. */
export async function chooseSetupMode(session: Session, request: SetupRequest, state: NodeState): Promise<SetupMode> {
  const { status, journal, node } = state;
  const { run } = journal.data;
  if (request.phase !== undefined) {
    const isOwn = status === 'clean' || (status === 'unfinished' && run?.command === request.command);
    return { kind: isOwn ? 'phase' : 'overwrite' };
  }
  if (
    session.host.machine.uid !== 0 &&
    (await session.host.files.exists(kubeconfigPath('kubelet')).catch(() => false))
  ) {
    throw refused(
      'not-root',
      `This host is a node, and only root can read what \`${request.command}\` would do on it.`,
      {
        remedies: [advice('Run it as root.')],
      },
    );
  }
  refuseUnfinishedReset(state);
  refuseUnfinishedChange(state);
  if (!run) return node ? adopt(session, request, { ...state, node }) : { kind: 'start' };
  const isSameRole =
    run.command === request.command && isControlPlane(run.requested) === isControlPlane(request.settings);
  if (status === 'unfinished' && !node && !isSameRole && !journal.data.etcdMember) {
    // The earlier run wrote only certificates, which do not commit the host to a role.
    journal.note(forgetCluster);
    return { kind: 'start' };
  }
  refuseOtherRole(request, isControlPlane(run.requested), run.command);
  return status === 'finished' ? repair(session, request, state) : resume(session, request, run);
}
