// Does each duty that is due. One that fails is recorded, and does not stop the others.
import { poll } from '../../host/wait.ts';
import { postNodeEvent, type NodeEvent } from '../../kube/events.ts';
import { takeLease } from '../../kube/lease.ts';
import { isControlPlane } from '../../model/config.ts';
import { refused } from '../../model/failure.ts';
import { isError } from '../../model/finding.ts';
import { isMaintain, LEASE_HOLDER_VARIABLE, MAINTAIN_PATIENCE_MS, maintainHolder } from '../../model/lease-holder.ts';
import { DUTIES, maintainIntervalMs, type DutyName } from '../../model/maintenance.ts';
import { MAINTAIN_LOCK_FILE } from '../../model/paths.ts';
import { attemptRead } from '../../model/read.ts';
import { asFailure } from '../../pipeline/errors.ts';
import { ownClient } from '../../state/current-settings.ts';
import { dutyFailed, readMaintainRecord, writeMaintainRecord } from '../../state/maintain-record.ts';
import { readNodeState, type NodeState } from '../../state/node-state.ts';
import { runningPid } from '../../state/running-command.ts';
import type { Session } from '../../state/session.ts';
import { anyApiServer } from '../any-api-server.ts';
import { requireRoot } from '../open-node.ts';
import { backupDuty } from './backup.ts';
import { certificatesDuty } from './certificates.ts';
import type { Duty, MaintainContext } from './duty.ts';
import { encryptionDuty } from './encryption.ts';
import { kubeletCertificatesDuty } from './kubelet-certificates.ts';

export interface MaintainOptions {
  only?: DutyName;
  /** A duty that has failed then waits longer each time. */
  scheduled?: boolean;
}

/** Also the items of `duties` in `--json`. Only a dry run says `due`. */
export interface DutyResult {
  name: DutyName;
  status: 'not-due' | 'due' | 'done' | 'postponed' | 'failed';
  note?: string;
}

type Outcome = Omit<DutyResult, 'name'>;

const DUTY: Record<DutyName, Duty> = {
  'kubelet-certificates': kubeletCertificatesDuty,
  certificates: certificatesDuty,
  encryption: encryptionDuty,
  backup: backupDuty,
};
const LONGEST_RETRY_MS = 3600_000;
/** What says that someone else is at work. */
const BUSY = ['cluster-busy', 'already-running', 'change-unfinished', 'reset-unfinished'];

/** Why this host is to be left alone. */
async function whyBusy(
  context: MaintainContext,
  duty: Duty,
  { status, journal }: NodeState,
): Promise<string | undefined> {
  const pid = await runningPid(context.host);
  if (pid) return `nodeboot is running on this host, as process ${pid}`;
  const { change, run } = journal.data;
  if (status === 'resetting') return 'the reset of this node has not finished';
  if (status === 'unfinished') return `the ${run?.command} of this node has not finished`;
  if (!change || change.command === duty.resumes || change.command === 'secrets rotate-key') return undefined;
  return (await duty.isUrgent?.(context)) ? undefined : `the ${change.command} of this node has not finished`;
}

/** As for any repair, a cluster that is down needs no Lease. */
async function withLease<T>(context: MaintainContext, run: () => Promise<T>): Promise<T> {
  const { holder } = context;
  const claim = { holder, command: 'maintain', patienceMs: 0 };
  const taken = await attemptRead(() => takeLease(context, anyApiServer(context, context), claim));
  if (taken.status === 'unreadable' && taken.failure.kind === 'refused') throw taken.failure;
  try {
    return await run();
  } finally {
    await (isMaintain(holder) ? taken.value?.release() : taken.value?.stopRenewing());
  }
}

/** No run starts while this one lasts, so it sees to the other duties while it waits. */
async function doingOthers<T>(
  session: Session,
  context: MaintainContext,
  duty: Duty,
  work?: Promise<T>,
): Promise<T | undefined> {
  const { host, settings, record } = context;
  const ended = Promise.allSettled([work]);
  while (!(await Promise.race([ended, host.clock.sleep(maintainIntervalMs(settings) ?? 0)]))) {
    await doDuties(
      session,
      context,
      DUTIES.filter((name) => DUTY[name] !== duty),
      true,
    );
    await writeMaintainRecord(host.files, record);
  }
  return work;
}

async function perform(session: Session, base: MaintainContext, duty: Duty): Promise<Outcome> {
  const state = await readNodeState(session);
  const { change } = state.journal.data;
  const context = { ...base, resumes: change !== undefined && change.command === duty.resumes };
  const busy = await whyBusy(context, duty, state);
  if (busy) return { status: 'postponed', note: busy };
  if (!context.resumes && !(await duty.isDue(context))) return { status: 'not-due' };
  if (session.host.isPreview) return { status: 'due' };
  const first = await withLease(context, () => duty.run(context));
  const then = duty.afterwards && (await doingOthers(session, base, duty, duty.afterwards(context)));
  const notes = [first, then].filter(Boolean);
  return notes.length > 0 ? { status: 'done', note: notes.join(' ') } : { status: 'not-due' };
}

/** A failing backup or renewal is costly to repeat. Finding out that nothing can be done is not. */
function waitsAfterFailure({ host, record, settings }: MaintainContext, name: DutyName): boolean {
  const failure = record.failures[name];
  if (!failure || name === 'kubelet-certificates' || failure.finding.id.startsWith('connection-')) return false;
  const longestMs = Math.min(LONGEST_RETRY_MS, DUTY[name].longestRetryMs?.(settings) ?? Infinity);
  const waitMs = Math.min((maintainIntervalMs(settings) ?? 0) * (2 ** (failure.count - 1) - 1), longestMs);
  return Math.abs(host.clock.now() - failure.atMs) < waitMs;
}

async function attempt(session: Session, context: MaintainContext, name: DutyName): Promise<Outcome> {
  const { host, record, settings } = context;
  const duty = DUTY[name];
  const post = async (event: NodeEvent): Promise<unknown> =>
    host.isPreview ||
    attemptRead(() => postNodeEvent(anyApiServer(context, context), settings.node.name, event, host.clock.now()));
  try {
    const outcome = await perform(session, context, duty);
    if (outcome.status === 'done' || outcome.status === 'not-due') delete record.failures[name];
    if (outcome.status === 'done')
      await post({ type: 'Normal', reason: `${duty.subject}Done`, message: outcome.note ?? '' });
    return outcome;
  } catch (error) {
    host.signal.throwIfAborted();
    const failure = asFailure(error);
    const finding = failure.findings.find(isError) ?? failure.findings[0];
    if (!finding || BUSY.includes(finding.id)) return { status: 'postponed', note: failure.message };
    const latest = { count: (record.failures[name]?.count ?? 0) + 1, atMs: host.clock.now(), finding };
    record.failures[name] = latest;
    const reported = dutyFailed(name, latest);
    context.report(reported);
    await post({ type: 'Warning', reason: `${duty.subject}Failed`, message: reported.cause });
    return { status: 'failed', note: finding.id };
  }
}

async function openMaintain(session: Session): Promise<MaintainContext | undefined> {
  const { host, progress, report, waiting } = session;
  requireRoot(session);
  const { node: installed, journal } = await readNodeState(session);
  const { settings } = journal.data;
  if (!installed) throw refused('not-a-node', 'This host is not a Kubernetes node.');
  if (installed.role !== 'control-plane')
    throw refused(
      'node-has-other-role',
      '`nodeboot maintain` must run on a control-plane node, but this node is a worker.',
    );
  if (!settings || !isControlPlane(settings)) return undefined;
  const holder = host.machine.environment[LEASE_HOLDER_VARIABLE] || maintainHolder(settings.node.name);
  // The Lease of a `cluster` command keeps the schedule's run from acting, and that run may be busy copying a backup.
  const until = async (): Promise<boolean> => !isMaintain(holder) || (await host.lock(MAINTAIN_LOCK_FILE)).taken;
  await poll(session, { what: 'another `nodeboot maintain`', timeoutMs: MAINTAIN_PATIENCE_MS, intervalMs: 500, until });
  const record = await readMaintainRecord(host.files);
  // Each call reads admin.conf again, since a renewal replaces it.
  return {
    host,
    progress,
    report,
    waiting,
    settings,
    installed,
    record,
    holder,
    api: () => ownClient(session, installed),
  };
}

async function doDuties(
  session: Session,
  context: MaintainContext,
  names: DutyName[],
  backsOff: boolean,
): Promise<DutyResult[]> {
  const results: DutyResult[] = [];
  for (const name of names) {
    if (!DUTY[name].isWanted(context.settings)) delete context.record.failures[name];
    else if (backsOff && waitsAfterFailure(context, name))
      results.push({ name, status: 'postponed', note: 'it has just failed' });
    else results.push({ name, ...(await attempt(session, context, name)) });
  }
  return results;
}

export async function maintain(session: Session, { only, scheduled = false }: MaintainOptions): Promise<DutyResult[]> {
  const context = await openMaintain(session);
  if (!context) return [];
  const { host, record, holder } = context;
  if (!scheduled) delete record.doubted;
  const results = await doDuties(session, context, only ? [only] : [...DUTIES], scheduled);
  if (scheduled) record.ranAtMs = host.clock.now();
  if (isMaintain(holder) && !host.isPreview) await writeMaintainRecord(host.files, record);
  return results;
}

/** Whether a duty changed something, or in a dry run would. */
export function hasChanges(results: DutyResult[]): boolean {
  return results.some(({ status }) => status === 'done' || status === 'due');
}
