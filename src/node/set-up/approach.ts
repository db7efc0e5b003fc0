import { isControlPlane, type NodeSettings, type Origin } from '../../model/config.ts';
import { timestamp } from '../../model/duration.ts';
import { refused } from '../../model/failure.ts';
import { command } from '../../model/remedy.ts';
import { currentSettings } from '../current-settings.ts';
import { forgetCluster, type RunRecord, type SetUpCommand } from '../journal.ts';
import type { Session } from '../session.ts';
import * as compare from './compare.ts';
import { describeForeign, refuseForeign } from './foreign.ts';
import { hasClusterFile, knownSettings, settingsUnknown } from './known-settings.ts';
import type { Stock } from './stock.ts';
import { refuseUnfinishedChange, refuseUnfinishedReset } from './unfinished.ts';

/** What `init` or `join` was asked for. For `join`, the cluster's part of the settings is not known yet. */
export interface Request {
  command: SetUpCommand;
  settings: NodeSettings;
  origins: Origin[];
  skipPhases: string[];
  adopt: boolean;
}

export type Approach =
  | { kind: 'start' | 'resume' }
  /** A finished node: only what is missing is made again, from these settings. */
  | { kind: 'repair'; settings: NodeSettings; adopted?: RunRecord };

const RESET = command('To start afresh, losing what it holds:', 'nodeboot', 'reset');

function hasPassed({ phases }: RunRecord, name: string): boolean {
  return ['changed', 'unchanged'].includes(phases[name]?.status ?? '');
}

function refuseOtherRole(request: Request, isNodeControlPlane: boolean, madeBy?: SetUpCommand): void {
  const roleOf = (controlPlane: boolean): string => (controlPlane ? 'a control plane' : 'a worker');
  const wanted = roleOf(isControlPlane(request.settings));
  if (roleOf(isNodeControlPlane) === wanted && (madeBy ?? request.command) === request.command) return;
  const present = `${roleOf(isNodeControlPlane)}${madeBy ? ` by \`${madeBy}\`` : ''}`;
  throw refused(
    'node-has-other-role',
    `This host was made ${present}, and cannot become ${wanted} by \`${request.command}\`.`,
    { remedies: [RESET] },
  );
}

function resume(session: Session, request: Request, run: RunRecord): Approach {
  const changes = compare.settingsDifferences(
    run.requested,
    request.settings,
    request.command === 'init' ? 'all' : 'node',
  );
  if (
    ['wait-control-plane/apiserver-start', 'etcd-join', 'kubelet-wait-bootstrap'].some((name) => hasPassed(run, name))
  ) {
    compare.refuseLateChanges(changes, hasPassed(run, 'wait-control-plane/controller-manager'));
  }
  const where = run.failure?.phase ? `, which stopped in ${run.failure.phase}` : '';
  const what = changes.length > 0 ? `, with a new ${changes.map(({ field }) => field).join(', ')}` : '';
  session.say(`Resuming the ${run.command} of ${run.startedAt}${where}${what}.`);
  return { kind: 'resume' };
}

async function repair(session: Session, request: Request, stock: Stock): Promise<Approach> {
  const { settings: requested, origins, command: name, skipPhases } = request;
  const current = await knownSettings(session, stock, name, hasClusterFile(origins) ? requested : undefined);
  const original = stock.journal.data.run?.requested;
  compare.refuseConflicts({ requested, origins, part: name === 'init' ? 'all' : 'node', original, current });
  const { ignorePreflightErrors } = requested.node;
  const settings = { ...current, node: { ...current.node, ignorePreflightErrors }, timeouts: requested.timeouts };
  if (original) return { kind: 'repair', settings };
  const now = timestamp(session.host.clock.now());
  return {
    kind: 'repair',
    settings,
    adopted: { command: name, startedAt: now, finishedAt: now, requested, skipPhases, phases: {} },
  };
}

async function adopt(
  session: Session,
  request: Request,
  stock: Stock & Required<Pick<Stock, 'node'>>,
): Promise<Approach> {
  const { node, journal } = stock;
  const foreign = await describeForeign(session, node);
  if (!request.adopt) {
    const part = request.command === 'init' ? 'all' : 'node';
    const current = await currentSettings(session, node, journal);
    const found =
      current.source === 'cluster'
        ? compare.conflicts({ requested: request.settings, origins: request.origins, part, current: current.settings })
        : [];
    throw await refuseForeign(session, journal, foreign, compare.differenceEvidence(found));
  }
  refuseOtherRole(request, node.role === 'control-plane');
  if (foreign.kind === 'working') return repair(session, request, stock);
  // Going on writes every file of what was a working node. A join reads the cluster's settings itself, or fails.
  if (foreign.kind === 'unknown' && request.command === 'init' && !hasClusterFile(request.origins)) {
    throw settingsUnknown('init');
  }
  session.say(`Going on from ${foreign.description}.`);
  return { kind: 'resume' };
}

/** Decides what a whole `init` or `join` does on this host, or refuses. It changes nothing. */
export async function chooseApproach(session: Session, request: Request, stock: Stock): Promise<Approach> {
  const { standing, journal, node } = stock;
  const { run } = journal.data;
  refuseUnfinishedReset(stock);
  refuseUnfinishedChange(stock);
  if (!run) return node ? adopt(session, request, { ...stock, node }) : { kind: 'start' };
  const isSameRole =
    run.command === request.command && isControlPlane(run.requested) === isControlPlane(request.settings);
  if (standing === 'unfinished' && !node && !isSameRole && !journal.data.etcdMember) {
    // It got no further than certificates, which bind the host to nothing.
    journal.note(forgetCluster);
    return { kind: 'start' };
  }
  refuseOtherRole(request, isControlPlane(run.requested), run.command);
  return standing === 'finished' ? repair(session, request, stock) : resume(session, request, run);
}
